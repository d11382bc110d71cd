# A small change to many hosts. Each writes below `root`, which starts empty.
- hosts: all
  gather_subset: [min]
  # The hosts are all one machine. With a directory each, they share no more than real ones would.
  environment: {TURBO_RUNTIME_DIR: "/tmp/turbod-{{ inventory_hostname }}"}
  vars:
    home: "{{ root }}/{{ inventory_hostname }}"
    node_port: "{{ 8000 + groups['all'].index(inventory_hostname) }}"
  tasks:
    - ansible.builtin.file: {path: "{{ home }}", state: directory, mode: "0755"}
    - ansible.builtin.template: {src: node.conf.j2, dest: "{{ home }}/node.conf", mode: "0644"}
      notify: Reload
    - ansible.builtin.command: cat {{ home }}/node.conf
      register: written
      changed_when: false
      check_mode: false
    - ansible.builtin.command: migrate {{ home }}
      when: ansible_facts['os_family'] == 'Nowhere'
    - ansible.builtin.file: {path: "{{ home }}/legacy", state: absent}
      when: "'legacy' in written.stdout"
    - ansible.builtin.set_fact: {listens: "{{ written.stdout_lines | last }}"}
    - ansible.builtin.assert: {that: listens.endswith(node_port | string), quiet: true}
  handlers:
    - name: Reload
      ansible.builtin.command: touch {{ home }}/reloaded
  post_tasks:
    - ansible.builtin.debug:
        msg: {listens: "{{ groups['all'] | map('extract', hostvars, 'listens') | list }}"}
      run_once: true
