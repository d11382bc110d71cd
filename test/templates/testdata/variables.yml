- hosts: all
  gather_facts: false
  ignore_errors: true
  tasks:
    - give_facts:
        tree: {leaves: [one, {deep: [1, 1.5, true, null]}]}
        private: [{_ansible_hidden: 1, not_ansible_hidden: 2}]
        ansible_colour: "{{ inventory_hostname }}"
        ansible_ssh_host: restricted
        ansible_pigeon_loft: restricted once there is such a connection
    - set_fact: {cacheable: true, tagged: [{1: one, _ansible_hidden: 2020-01-01}]}
    - debug: {msg: ["{{ ansible_facts }}", "{{ tree }}", "{{ private }}", "{{ ansible_colour }}", "{{ vars.double }}"]}

    - name: "a lookup in the main process changes only its own facts: {{ lookup('meddle') }}"
      debug: {msg: ["{{ tree }}", "{{ meddler }}", "{{ tree }}", "{{ ansible_facts.tree }}", "{{ hostvars[inventory_hostname].tree }}"]}
    - debug: {msg: "{{ tree.leaves.append(2) }} {{ tree }} {{ ansible_facts.tree }}"}
    - give_facts: {tree: {leaves: []}}
    - debug: {msg: "{{ tree }} {{ ansible_facts.tree }}"}

    - debug: {msg: "{{ hostvars.h1.letters.append(1) }}{{ hostvars.h1.letters }}{{ hostvars.h1.tree.leaves.append(1) }}{{ hostvars.h1.tree }}"}
    - debug: {msg: "{{ hostvars.h2.appender }} {{ hostvars.h2.appender }} {{ hostvars.h2.letters }}"}
    - debug: {msg: "{{ hostvars.nobody is defined }} {{ hostvars.localhost.letters }} {{ hostvars.h1.title }} {{ hostvars.h1.broken }}"}
    - debug: {msg: "{{ hostvars.h1.tree }} {{ hostvars.h1.meddler }} {{ hostvars.h1.meddler }} {{ hostvars.h1.tree }}"}
    - debug: {msg: "{% set a, b = hostvars.h1, hostvars.h1 %}{{ a.meddler }} {{ b.tree }} {{ a.tree }} {{ b.meddler }} {{ tree }}"}
    - name: the same in a task that cannot start again
      command: echo {{ hostvars.h1.tree | string }} {{ hostvars.h1.meddler if item == 2 else 0 }} {{ hostvars.h1.tree }}
      loop: [1, 2]
      register: echoed
      no_log: true
    - debug: {msg: "{{ echoed.results | map(attribute='stdout') }}"}
    - set_fact: {cacheable: true, both: "{{ {'leaves': [inventory_hostname]} }}"}
    - name: values that a template took before such a lookup, in a task that cannot start again
      include_tasks: after_acting.yml
      loop: [own, namespaced, same_view, two_views, inside, cached]
      loop_control: {loop_var: case}
    - debug: {msg: "{{ (hostvars.h1.half_broken + hostvars.h1.letters)[0] }}"}
    - debug: {msg: "{{ [hostvars.h1.settings, hostvars.h1.settings, hostvars.h1.tree, hostvars.h1.tree] | to_yaml }}"}
    - set_fact: {total: "{{ hostvars[inventory_hostname].total | default(0) | int + total | default(0) | int + item }}"}
      loop: [1, 2, 3]
    - debug: {msg: "{{ hostvars.h1.total }} {{ hostvars.h2.total }}"}

    - write: {path: connection_plugins/pigeon.py, text: ""}
    - debug: {msg: "{{ ansible_pigeon_loft is defined }}"}

    - name: a deprecation names its caller
      debug: {msg: never}
      loop: []
      register: nothing
    - debug: {msg: "{{ nothing.skipped_reason }} {{ number | own.things.retired }} {{ query('deprecating') }}"}

    - include_role: {name: counting}
