hard_level: 1
hard_profile: server
hard_disruptive: false
hard_etc: "{{ root }}/etc"
hard_owner: "{{ ansible_facts['user_id'] }}"
hard_strict: "{{ hard_level | int > 1 }}"
hard_mode: "{{ '0600' if hard_strict else '0640' }}"
hard_banned: [telnetd, rsh-server, nis]
hard_findings: []
