_turbod_facts: "{{ _turbod_setup.ansible_facts }}"
_turbod_arch: "{{ {'x86_64': 'amd64', 'aarch64': 'arm64'}.get(_turbod_facts.ansible_architecture) }}"
# Python's own idea of its path, which for a virtualenv is the symlink and not its target.
_turbod_python: "{{ _turbod_facts.ansible_python.executable }}"
_turbod_root: "{{ turbod_prefix | regex_replace('^~(?=/|$)', _turbod_facts.ansible_user_dir) | regex_replace('/+$', '') }}"
# One client for each Python, so that inventories which use different ones can share a host.
_turbod_client: "{{ _turbod_root }}/lib/turbod{{ _turbod_python }}/turbo-client"
_turbod_supported: >-
  {{ _turbod_facts.ansible_system == 'Linux'
     and _turbod_facts.ansible_architecture in ['x86_64', 'aarch64']
     and _turbod_facts.ansible_python.version_info[:2] >= [3, 8] }}
_turbod_is_local: "{{ ansible_connection | default('ssh') in ['local', 'ansible.builtin.local', 'ansible.legacy.local', 'turbod.core.local'] }}"
_turbod_earlier: >-
  {{ _turbod_interpreters.local if _turbod_interpreters is defined
     else ansible_python_interpreter | default(lookup('ansible.builtin.config', 'INTERPRETER_PYTHON')) }}
