# What differs between releases in the controller: its commands, transfers and templates.
- name: template
  template: {src: greeting.j2, dest: "{{ dir }}/greeting"}
  vars: {names: [Zoë, "{{ lookup('env', 'LANG') }}"]}
  diff: true
- name: "fails: an exit status, with a task's environment"
  shell: printf %s "$AWKWARD"; echo err >&2; exit 7
  environment: {AWKWARD: "a 'b' \"c\" $d\ne"}
  register: ended
- name: skipped
  ping:
  when: ended.rc != 7
