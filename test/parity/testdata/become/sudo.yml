- name: open the directory
  file: {path: "{{ dir }}", mode: "0777"}
- become: true
  become_user: nobody
  environment: "{{ turbo_settings | combine({'TURBO_RUNTIME_DIR': sandbox + '/nobody'}) }}"
  vars: {ansible_remote_tmp: "{{ sandbox }}/tmp", ansible_system_tmpdirs: ["{{ sandbox }}/tmp"]}
  block:
    - name: who
      shell: id; pwd; umask; echo "$HOME $USER $SUDO_USER"
    - name: who, without pipelining
      command: id
      vars: {ansible_pipelining: false}
    - name: copy
      copy: {content: "mine\n", dest: "{{ dir }}/file"}
    - name: facts
      setup: {gather_subset: "!all,!min,user"}
    - name: "fails: write where only root may"
      file: {path: "{{ data }}/forbidden", state: touch}
- name: root again
  shell: id; touch {{ dir }}/roots
- name: become root
  command: id
  become: true
  environment: "{{ turbo_settings }}"
