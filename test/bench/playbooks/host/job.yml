# Nine modules, and then a job that outlasts the run.
- hosts: all
  tasks:
    - ping:
    - file: {path: ~/job, state: directory, mode: "0755"}
    - copy: {dest: ~/job/conf, content: "a = 1\n", mode: "0644"}
    - lineinfile: {path: ~/job/conf, line: b = 2}
    - replace: {path: ~/job/conf, regexp: a, replace: c}
    - find: {paths: ~/job}
    - slurp: {src: ~/job/conf}
      register: conf
    - command: sleep 3000
      async: 86400
      poll: 0
    - name: summary
      debug:
        msg: {conf: "{{ conf.content | b64decode }}"}
