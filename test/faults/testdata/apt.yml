# APT_CONFIG points apt at the test's own package lists, which are empty but for one package.
- environment: {APT_CONFIG: "{{ playbook_dir }}/apt.conf"}
  vars: {volatile: [cache_update_time]}
  block:
    - name: package_facts respawns
      package_facts: {manager: apt}
      failed_when: found.ansible_facts.packages | list != ["first"]
      register: found
    - name: apt respawns
      apt: {name: first}
    - vars: {task_python: "{{ other_python }}"}
      environment: {TURBO_PYTHON: "{{ other_python }}"}
      block:
        - name: apt finds the package
          apt: {name: first}
        - name: change apt.conf
          probe: {code: "os.system('sed -i s/first/second/ apt.conf')"}
        - name: apt finds the other package
          apt: {name: second}
