- name: Check that the binaries run
  ansible.builtin.command:
    argv: ["{{ _turbod_root }}/bin/turbod", version]
  changed_when: false

# Later runs need the variable in the inventory.
- name: Tell this run where the binaries are
  ansible.builtin.set_fact:
    turbod_agent_dir: "{{ _turbod_root }}/bin"
  when: _turbod_root not in ['/usr', '/usr/local'] or turbod_agent_dir is defined

- name: Start to use new binaries
  ansible.builtin.include_tasks: reconnect.yml
  when:
    - _turbod_copied is changed and not ansible_check_mode
    - ansible_connection | default('ssh') in ['ssh', 'smart', 'ansible.builtin.ssh', 'ansible.legacy.ssh']
