# What differs between releases in the wrapper, and in the state that core keeps for a module.
- name: setup
  setup: {gather_subset: "!all,!min,python,user"}
- name: warnings
  unruly: {how: warn}
- name: a secret and awkward values, twice
  unruly: {password: correct-horse, value: [correct-horse battery, null, "é \\ ' \""]}
  loop: [1, 2]
- name: "fails: raises"
  unruly: {how: raise}
- name: "fails: unknown argument"
  ping: {nonsense: 1}
- name: async
  shell: umask > {{ dir }}/polled
  async: 120
  poll: 1
  vars: {volatile: [ansible_job_id, results_file]}
