# work.py counts the slow work on all that is called "marked".
- hosts: all
  gather_facts: false
  tasks:
    - give_facts: {tree: {marked: [1]}}
    - debug: {msg: "{{ letters | length }} {{ title }}"}
- name: counted
  hosts: all
  gather_facts: false
  vars: {marked: marked}
  tasks:
    - debug: {msg: "{{ marked | length }}"}
      when: marked != ""
    - debug: {msg: "{{ marked | length }}"}
      loop: []
    - debug: {msg: "{{ double }} {{ title }} {{ double }}"}
