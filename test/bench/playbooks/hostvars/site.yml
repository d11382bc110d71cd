# Ten hosts each write a list of all the nodes below `root`, which starts empty.
- hosts: nodes[0:9]
  gather_facts: false
  tasks:
    - ansible.builtin.template: {src: peers.j2, dest: "{{ root }}/{{ inventory_hostname }}", mode: "0644"}
      register: peers
    - ansible.builtin.debug:
        msg: {checksums: "{{ ansible_play_hosts | map('extract', hostvars, ['peers', 'checksum']) | list }}"}
      run_once: true
