- name: copy
  copy: {content: "one\ntwo\n", dest: "{{ dir }}/a", mode: "0640"}
  diff: true
- name: copy in check mode
  copy: {content: "other\n", dest: "{{ dir }}/a"}
  check_mode: true
  diff: true
- name: copy on the target
  copy: {src: "{{ dir }}/a", dest: "{{ dir }}/parts/", remote_src: true}
- name: template
  template: {src: greeting.j2, dest: "{{ dir }}/parts/b"}
  vars: {names: [Zoë, O'Neil]}
  diff: true
- name: "fails: template that does not validate"
  template: {src: greeting.j2, dest: "{{ dir }}/invalid", validate: "grep -q absent %s"}
  vars: {names: [x]}
- name: assemble
  assemble: {src: "{{ dir }}/parts", dest: "{{ dir }}/whole"}
- name: file link
  file: {src: "{{ dir }}/a", dest: "{{ dir }}/link", state: link}
- name: file mode
  file: {path: "{{ dir }}/a", mode: u+x}
  diff: true
- name: "fails: file that is missing"
  file: {path: "{{ dir }}/missing", state: file}
- name: stat
  stat: {path: "{{ dir }}/a"}
  vars: {volatile: [inode, version]}
- name: find
  find: {paths: "{{ dir }}", patterns: "wh*", get_checksum: true}
  vars: {volatile: [inode]}
- name: slurp
  slurp: {src: "{{ dir }}/whole"}
- name: fetch
  fetch: {src: "{{ dir }}/a", dest: "{{ dir }}/fetched", flat: true}
- name: tempfile
  tempfile: {path: "{{ dir }}", prefix: tmp}
- name: wait_for
  wait_for: {path: "{{ dir }}/a", search_regex: "t(w)o"}
- name: file removal
  file: {path: "{{ dir }}/parts", state: absent}
