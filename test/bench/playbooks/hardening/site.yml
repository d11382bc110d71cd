# Audits the host, and writes its fixes below `root`, which starts empty. hardening.go makes the
# role's sections from the files in section/.
- hosts: all
  roles:
    - hardening
  post_tasks:
    - ansible.builtin.debug:
        msg: {findings: "{{ hard_findings }}", sections: "{{ hard_findings | length }}"}
