- hosts: localhost
  gather_subset: [min]
  tasks:
    - {name: status, planted: {stock: {}, warm: {changed: true}}}
    - {name: value, planted: {stock: {size: {bytes: 1}}, warm: {size: {bytes: 2}}}}
    - name: diff
      planted: {stock: {diff: {before: "", after: "old line"}}, warm: {diff: {before: "", after: "new line"}}}
      loop: [one]
    - {name: varies, debug: {msg: "{{ 1000000000000 | random }}"}}
    - {name: unchanged, copy: {content: text, dest: written}}
