- name: another program writes to the fact cache
  hosts: h1
  gather_facts: false
  tasks:
    - {set_fact: {age: 1, cacheable: true}}
    - {own.things.write: {path: "{{ cached | replace('h1', 'h2') }}", text: "{{ lookup('file', cached) }}"}, tags: fork}
    - &read {debug: {msg: "{{ hostvars.h2.ansible_facts }}"}, tags: either}
    - {own.things.write: {path: "{{ cached | replace('h1', 'h2') }}", text: "{{ lookup('file', cached) | replace('age', 'era') }}"}, tags: fork}
    - *read
    - assert: {that: "'era' in hostvars.h2.ansible_facts"}
      tags: either
  vars:
    cached: "{{ query('fileglob', playbook_dir ~ '/facts/*h1') | first }}"
