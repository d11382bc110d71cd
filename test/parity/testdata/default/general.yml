- name: ini_file
  community.general.ini_file: {path: "{{ dir }}/a.ini", section: main, option: colour, value: blü}
  diff: true
- name: ini_file in check mode
  community.general.ini_file: {path: "{{ dir }}/a.ini", section: main, state: absent}
  check_mode: true
  diff: true
- name: a table
  copy: {content: "name,size\nx,1\ny,2\n", dest: "{{ dir }}/table.csv"}
- name: read_csv
  community.general.read_csv: {path: "{{ dir }}/table.csv", key: name}
- name: filesize
  community.general.filesize: {path: "{{ dir }}/sized", size: 4KiB, sparse: true}
  vars: {volatile: [stderr, stderr_lines]}
- name: pam_limits
  community.general.pam_limits: {dest: "{{ dir }}/limits", domain: demo, limit_type: soft, limit_item: nofile, value: "64"}
- name: sudoers
  community.general.sudoers: {name: demo, user: demo, commands: /bin/true, sudoers_path: "{{ dir }}"}
- name: "fails: xml without its library"
  community.general.xml: {xmlstring: "<a/>", xpath: /a, count: true}
