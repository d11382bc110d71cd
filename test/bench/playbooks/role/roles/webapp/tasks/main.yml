- name: Check the platform
  ansible.builtin.assert:
    that: ansible_facts.system == 'Linux'
    quiet: true

- name: Check the connection
  ansible.builtin.ping:

- name: Look up the account
  ansible.builtin.getent: {database: passwd, key: root}

- name: Look up the group
  ansible.builtin.getent: {database: group, key: root}

- name: Install
  ansible.builtin.import_tasks: install.yml

- name: Configure
  ansible.builtin.include_tasks: configure.yml

- name: Set up the proxy
  ansible.builtin.include_tasks: proxy.yml

- name: Apply the changes
  ansible.builtin.meta: flush_handlers

- name: Verify
  ansible.builtin.import_tasks: verify.yml
