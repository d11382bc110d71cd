# The client is on the host, so a task with "connection: local" keeps the interpreter that it had.
ansible_python_interpreter: >-
  {{ _turbod_interpreters.local
     if ansible_connection | default('ssh') in ['local', 'ansible.builtin.local', 'ansible.legacy.local', 'turbod.core.local']
     else _turbod_interpreters.remote }}
