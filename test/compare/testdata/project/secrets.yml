# Each secret has MARKED in it. The test encrypts vault.yml, vaulted.txt and inline.yml's value.
- hosts: localhost
  gather_facts: false
  vars_files: [vault.yml, inline.yml]
  tasks:
    - {name: no_log, planted: {stock: {"MARKED-key": 1}, warm: {made: "{{ 'marked' | upper }}-made"}}, no_log: true, register: hidden}
    - {name: no_log item, planted: {stock: {}, warm: {made: "{{ item }}"}}, loop: [MARKED-item], no_log: true}
    - {name: registered, debug: {msg: "is {{ hidden.made | default('') }}"}}
    - {name: "named {{ from_file }}", planted: {stock: {}, warm: {url: "http://me:{{ from_file | urlencode }}@host"}}}
    - {name: inline, planted: {stock: {}, warm: {content: "{{ ('x=' ~ inline) | b64encode }}"}}}
    - {name: key, planted: {stock: {}, warm: "{{ {from_file: 1} }}"}}
    - {name: file, planted: {stock: {}, warm: {line: "{{ lookup('file', 'vaulted.txt').split('=') | last }}"}}}
    - {name: parameter, planted: {token: MARKED-parameter, stock: {}, warm: {said: MARKED-parameter}}}
    - {name: diff, copy: {content: "{{ from_file }}", dest: written}}
    - {name: public, planted: {stock: {word: before}, warm: {word: after}}}
