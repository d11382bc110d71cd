# One call each for twenty accounts, which the host must have.
- hosts: all
  gather_facts: false
  tasks:
    - ping:
      become: true
      become_user: "user{{ item }}"
      loop: "{{ range(20) | list }}"
      register: pings
    - name: summary
      debug:
        msg: {pongs: "{{ pings.results | map(attribute='ping') | list }}"}
