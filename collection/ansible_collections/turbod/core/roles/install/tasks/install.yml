- name: Check the prefix
  ansible.builtin.assert:
    that: _turbod_client is match('/\S+$')
    fail_msg: >-
      Ansible cannot run "{{ _turbod_client }}" as an interpreter. turbod_prefix must be an absolute
      path, and neither it nor the Python's path may have spaces.
    quiet: true
  when: turbod_set_interpreter | bool

- name: Check the prefix for --ssh
  ansible.builtin.assert:
    that: (_turbod_root ~ '/bin') is match('/')
    fail_msg: turbod_prefix must be an absolute path.
    quiet: true
  when: not turbod_set_interpreter | bool

- name: Copy the binaries
  when: turbod_copy_binaries | bool
  block:
    - name: Find the binaries on the controller
      ansible.builtin.set_fact:
        _turbod_found: "{{ lookup('ansible.builtin.pipe', _turbod_find | map('quote') | join(' ')) | from_json }}"
      vars:
        _turbod_find:
          - "{{ ansible_playbook_python }}"
          - "{{ role_path }}/files/find_binaries.py"
          - "{{ _turbod_arch }}"
          - "{{ lookup('ansible.builtin.config', 'DEFAULT_LOCAL_TMP') }}"
          - "{{ turbod_source }}"
          - "{{ lookup('ansible.builtin.env', 'TURBO_CLIENT') }}"

    - name: Check that there are binaries for this architecture
      ansible.builtin.assert:
        that: "'directory' in _turbod_found"
        fail_msg: "{{ _turbod_found.error | default('none') }}"
        quiet: true

    # With a trailing slash, copy makes missing directories and leaves the mode of others alone.
    # It replaces a file by a rename, which is what makes an upgrade safe while tasks run.
    - name: Copy turbod and turbo-client
      ansible.builtin.copy:
        src: "{{ _turbod_found.directory }}/{{ item }}"
        dest: "{{ _turbod_root }}/bin/"
        owner: "{{ 'root' if _turbod_facts.ansible_effective_user_id | int == 0 else omit }}"
        mode: "0755"
        directory_mode: "0755"
      loop: [turbod, turbo-client]
      diff: false
      register: _turbod_copied

- name: Use the binaries
  ansible.builtin.include_tasks: "{{ 'interpreter.yml' if turbod_set_interpreter | bool else 'ssh.yml' }}"
