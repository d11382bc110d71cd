# turbod looks for its agent once for each login. This also ends an uploaded agent and its daemons.
# It has a file of its own because older releases of Ansible take no "when" on this task.
- name: Log in anew
  ansible.builtin.meta: reset_connection
