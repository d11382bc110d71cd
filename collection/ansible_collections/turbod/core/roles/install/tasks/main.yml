- name: Find the host's architecture and Python
  ansible.builtin.setup:
    gather_subset: ["!all", "!min", platform, python, user]
  register: _turbod_setup

- name: Leave a host that turbod cannot run on as it is
  ansible.builtin.debug:
    msg: >-
      turbod needs Linux on amd64 or arm64, with Python 3.8 or later. This host has
      {{ _turbod_facts.ansible_system }} on {{ _turbod_facts.ansible_architecture }}, with Python
      {{ _turbod_facts.ansible_python_version }}, so its tasks run as before.
  when: not _turbod_supported | bool

- name: Install turbod
  ansible.builtin.include_tasks: install.yml
  when: _turbod_supported | bool
