- diff: true
  block:
    - name: lineinfile
      lineinfile: {path: "{{ dir }}/text", line: "key = 'é'", create: true}
    - name: lineinfile in check mode
      lineinfile: {path: "{{ dir }}/text", regexp: ^key, state: absent}
      check_mode: true
    - name: blockinfile
      blockinfile: {path: "{{ dir }}/text", block: "a\\b\nc"}
    - name: replace
      replace: {path: "{{ dir }}/text", regexp: '^(\w+) =', replace: '\1:'}
    - name: "fails: replace in a missing file"
      replace: {path: "{{ dir }}/missing", regexp: x}
    - name: yum_repository
      yum_repository: {name: demo, description: Demo, baseurl: "file:///demo", reposdir: "{{ dir }}"}
    - name: "system: known_hosts"
      known_hosts:
        path: "{{ dir }}/known_hosts"
        name: example.test
        key: example.test ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA
    - name: "system: cron"
      cron: {name: demo, job: "true", minute: "5", user: nobody, cron_file: "{{ dir }}/cron"}
      check_mode: true
