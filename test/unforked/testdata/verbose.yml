# Ansible says more as it loads a plugin or a file, so each task comes twice.
- name: verbose
  hosts: h1
  gather_facts: false
  tasks:
    - &lookup {debug: {msg: "{{ lookup('file', 'table.csv') }} {{ lookup('template', 'brackets.j2') }}", verbosity: 1}}
    - *lookup
    - &redirected {debug: {msg: "{{ 'a b' | own.things.retired }}"}, tags: either}
    - *redirected
    - &others {set_fact: {seen: "{{ hostvars.h2.age }}"}, loop: [1, 2], tags: either}
    - *others
    - {include_vars: vaulted.yml, tags: either}
    - {debug: {msg: hidden}, no_log: true}
    - {debug: {msg: never}, when: false}
    - {assert: {that: false}, ignore_errors: true}
    - {ping: {data: hidden}, no_log: true, when: modules}
    - {ping: , loop: [1, 2], when: modules, vars: {ansible_pipelining: "{{ item == 1 }}"}}
