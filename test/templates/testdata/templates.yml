# With one fork, the second host meets all that the first has compiled.
- hosts: all
  gather_facts: false
  ignore_errors: true
  tasks:
    - name: a filter of a constant runs each time
      debug: {msg: "{{ 'shared' | next_number }} {{ 'shared.count' is present }} {{ 'later' is present }}"}
    - write: {path: "{{ 'later' if number | int == 2 else 'sooner' }}", text: ""}
    - debug: {msg: "{{ 'shared' | next_number }} {{ 'shared.count' is present }} {{ 'later' is present }}"}
    - debug: {msg: "{% autoescape ('escape' | next_number) is odd %}{{ '<' ~ number }}{% endautoescape %}"}
    - debug: {msg: "{{ 1 | noisy }} {{ inventory_hostname | noisy }} {{ number | own.things.retired }}"}

    - name: templates that change what they are given
      debug: {msg: "{% set own = [] %}{{ own.append(number) }}{{ letters.append(1) }}{{ letters | push(2) }}{{ own }}{{ letters }}"}
      loop: [1, 2]
    - debug: {msg: ["{{ meddled | default(0) }}", "{{ meddler }}", "{{ meddled }}", "{{ meddler }}", "{{ meddled }}"]}

    - name: errors
      debug: {msg: "{{ lookup('vars', item) }}"}
      loop: [syntax, no_filter, unused_filter, no_test, broken, by_zero, bad_override, sliced]
      vars:
        syntax: "{{ 1 + }}"
        no_filter: "{{ number | no_such }}"
        unused_filter: "{{ (number | no_such) if number == 0 else 'spared' }}"
        no_test: "{{ number is no_such }}"
        by_zero: "{{ 1 / (number | int - 2) }}"
        bad_override: "#jinja2:no_such: 1\n{{ number }}"
        sliced: "{{ 5[1:2] if number == 0 else 'Python warns as it compiles this' }}"
    - debug: {msg: never}
      when: number | int +
    - debug: {msg: embedded}
      when: "'{{ inventory_hostname }}' == 'h1'"

    - name: one text, compiled in different ways
      debug:
        msg:
          - "{{ lookup('template', 'blocks.j2') }}"
          - "{{ lookup('template', 'overridden.j2') }}"
          - "{{ lookup('template', 'blocks.j2', variable_start_string='[[', variable_end_string=']]') }}"
          - "{% include 'templates/blocks.j2' %}"
          - '{{ "a\tb" }}'
          - "{{ lookup('template', 'tab.j2') }}"
    - debug: {var: '"a\tb" | length == 3'}
    - assert: {that: '"a\tb" | length == 3'}

    - name: files that change between reads
      include_tasks: reread.yml
      loop: [first, second]

    - name: a plugin that changes how it is called, and then breaks
      include_tasks: replace_plugin.yml
      loop:
        - "import jinja2\nclass FilterModule:\n  filters = lambda _: {'changing': jinja2.pass_context(lambda context, value: f'second {value}')}"
        - "raise ValueError('broken')"
        - "class FilterModule:\n  filters = lambda _: {'changing': lambda value: f'third {value}'}"

    - name: a role's filter takes the place of one of Jinja's
      debug: {msg: "{{ letters | length }}"}
    - include_role: {name: shadow}

    - name: recursion
      block:
        - debug: {msg: "{{ hen }}"}
          register: recursed
          no_log: true # Where the stack ends differs between any two ways of starting Ansible.
        - debug: {msg: "{{ recursed.failed }} {{ recursed.msg[:180] }}"}
