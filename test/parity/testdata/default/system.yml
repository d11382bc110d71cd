- check_mode: true
  diff: true
  block:
    - name: "system: apt"
      apt: {name: bash}
    - name: "system: apt_key"
      apt_key: {id: "0123456789ABCDEF", state: absent}
    - name: "system: apt_repository"
      apt_repository: {repo: "deb file:///demo demo main", state: absent, update_cache: false}
    - name: "system: debconf"
      debconf: {name: parity, question: parity/colour, vtype: string, value: blue}
    - name: "system: dpkg_selections"
      dpkg_selections: {name: bash, selection: hold}
    - name: "system: rpm_key"
      rpm_key: {key: DEADBEEF, state: absent}
    - name: "system: pip"
      pip: {name: pexpect, extra_args: --no-index}
      vars: {volatile: [stdout, stdout_lines]}
    - name: "system: group"
      group: {name: parity-test}
    - name: "system: user"
      user: {name: parity-test}
    - name: "system: hostname"
      hostname: {name: parity-test, use: debian}
    - name: "system: service"
      service: {name: parity-test, state: started, use: service}
    - name: "system: systemd"
      systemd: {name: parity-test, state: started}
    - name: "system: sysvinit"
      sysvinit: {name: parity-test, state: started}
    - name: "system: iptables"
      iptables: {chain: PARITY, jump: ACCEPT, state: absent}
