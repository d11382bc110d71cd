- name: command with input
  command: {cmd: cat, stdin: "it's \"quoted\" \\ é 😀"}
- name: command in a directory
  command: {cmd: touch made, chdir: "{{ dir }}", creates: made}
- name: command that has been done
  command: {cmd: touch made, chdir: "{{ dir }}", creates: made}
- name: what a shell inherits
  shell: pwd; umask; ulimit -n; nice; ls /proc/self/fd; grep -E '^Sig(Ign|Blk)' /proc/self/status
- name: task environment
  shell: printf %s "$AWKWARD"
  environment: {AWKWARD: "a 'b' \"c\" $d\ne"}
- name: task environment is gone
  shell: printf %s "${AWKWARD-unset}"
- name: "fails: exit status and both streams"
  shell: echo out; echo err >&2; exit 7
- name: "fails: killed by a signal"
  shell: kill -9 $$
- name: "fails: no such program"
  command: /no/such/program
- name: script
  script: script.sh word
- name: expect
  expect:
    command: sh -c 'printf "Name? "; read name; echo "hello $name"'
    chdir: "{{ dir }}"
    responses: {Name: world}
- name: loop
  command: echo {{ item }}
  loop: [one, two, three]
- name: until
  shell: echo try >> {{ dir }}/tries; wc -l < {{ dir }}/tries
  register: tries
  until: tries.stdout == "2"
  delay: 0
