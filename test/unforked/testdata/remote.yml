# The builtin plugin makes each login, in a fork.
- {name: logins, hosts: spare, gather_facts: false, tags: either, tasks: [ping: ]}
- name: hosts that overlap keep their own users, passwords and files
  hosts: h1,h2,h3
  gather_facts: false
  vars:
    ansible_user: "{{ 'guarded' if inventory_hostname == 'h3' else 'deploy' }}"
    ansible_become_user: "{{ 'app' if inventory_hostname == 'h2' else 'root' }}"
    ansible_become_password: "{{ password if inventory_hostname == 'h3' else omit }}"
  tasks:
    - {command: id -un, become: false, tags: either}
    - shell: echo $(id -un) $SUDO_USER $FOR_ONE_TASK
      environment: {FOR_ONE_TASK: "{{ title }}"}
    - {fetch: {src: /etc/debian_version, dest: fetched}, when: inventory_hostname != 'h2', tags: either}
- name: a loop drops a connection for each item, and none stays open
  hosts: h1
  gather_facts: false
  tasks:
    - {ping: , loop: "{{ range(20) | list }}"}
    - assert: {that: "lookup('pipe', count_sockets_of_main) | int < 14"}
      vars: {count_sockets_of_main: "ls -l /proc/$(($(ps -o ppid= -p $PPID)))/fd | awk '/socket:/ { n++ } END { print n + 0 }'"}
      tags: fork
- name: a connection fails or is reset
  hosts: h1
  gather_facts: false
  tasks:
    - {ping: , vars: {ansible_user: stranger}, ignore_unreachable: true, tags: either}
    - {ping: , vars: {ansible_user: app}, ignore_errors: true, tags: either}
    - {meta: reset_connection}
    - {command: "id -un", delegate_to: "{{ item }}", loop: [h2, localhost, h1], become: false, tags: either}
    - name: the link goes with a task that forks where it stands
      shell: echo over the link {{ item }} {{ lookup('vars', 'counted') if item == 2 else 0 }} >>{{ playbook_dir }}/calls.log
      loop: [1, 2, 3]
      tags: fork
    - ping:
