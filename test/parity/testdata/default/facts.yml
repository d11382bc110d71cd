- name: setup
  setup: {gather_subset: min}
  vars: {volatile: [ansible_date_time]}
- name: gather_facts
  gather_facts: {gather_subset: "!all,!min,python,user"}
- name: getent
  getent: {database: passwd, key: root}
- name: "fails: getent of nobody at all"
  getent: {database: passwd, key: no-such-user}
# With no manager named, they are tried in an order that differs between any two stock runs.
# Another test may install a package meanwhile, so compare only one that is always there.
- name: "system: package_facts"
  package_facts: {manager: apt}
  vars: {volatile: [packages]}
- name: one package
  debug: {msg: "{{ ansible_facts.packages.bash | default('none') }}"}
- name: "system: service_facts"
  service_facts:
  vars: {volatile: [services]}
- name: wait_for_connection
  wait_for_connection:
# It reports sys.path, even where it then fails for lack of setuptools.
- name: "system: python_requirements_info"
  community.general.python_requirements_info:
