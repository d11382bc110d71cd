# controller.go makes tasks.yml, all of whose tasks are skipped.
- hosts: all
  gather_facts: false
  vars: {level: 0, role: web}
  tasks:
    - ansible.builtin.import_tasks: tasks.yml
    - ansible.builtin.debug:
        msg: {hosts: "{{ ansible_play_hosts | length }}"}
      run_once: true
