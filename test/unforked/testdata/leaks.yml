# Each task here would leave something for a later one, if it could. One host runs at a time, so that all
# output has one order.
- name: the implicit localhost is asked for by other names
  hosts: h1
  gather_facts: false
  tasks:
    - {debug: {msg: "{{ '127.0.0.1' in hostvars }} {{ hostvars['::1'].inventory_hostname }}"}, tags: either}
    - {debug: {msg: "{{ hostvars['::1'].inventory_hostname }}"}, tags: either}
    - {debug: {msg: delegated}, delegate_to: 127.0.0.1, tags: either}
    - {debug: {msg: "{{ hostvars.localhost.inventory_hostname }}"}, tags: either}
    - {debug: {msg: "{{ query('inventory_hostnames', '::1') }}"}, tags: either}
    - {debug: {msg: delegated}, delegate_to: stranger, tags: either}
    - debug: {msg: "{{ groups }}"}
- name: the implicit localhost has the name that a play gave it
  hosts: localhost
  gather_facts: false
  tasks:
    - assert: {that: inventory_hostname == 'localhost'}

- name: files that change between reads
  hosts: h1
  gather_facts: false
  vars:
    read_all:
      - "{{ lookup('file', 'changing.yml') }}"
      - "{{ lookup('template', 'outer.j2') }}"
      - "{{ lookup('first_found', ['later.yml', 'changing.yml']) | basename }}"
      - "{{ query('fileglob', playbook_dir ~ '/later.*') | length }} {{ 'later.yml' is exists }}"
  tasks:
    - own.things.write: &write {path: "{{ item.key }}", text: "{{ item.value }}"}
      with_dict: {changing.yml: "age: 1", templates/h1.j2: "1", host_vars/h3.yml: "age: 1", group_vars/spare.yml: "era: 1"}
      tags: fork
    - &lookups {debug: {var: read_all}}
    - &include {include_vars: changing.yml}
    - &others {debug: {msg: "{{ hostvars.h3.age }} {{ hostvars.h3.era }} {{ hostvars.h4.age | default('none') }}"}, tags: either}
    - &delegate {debug: {msg: "{{ ansible_delegated_vars.h3.age }}"}, delegate_to: h3, tags: either}
    - own.things.write: *write
      with_dict: {changing.yml: "age: 2", templates/h1.j2: "2", host_vars/h3.yml: "age: 2", group_vars/spare.yml: "era: 2", host_vars/h4.yml: "age: 2", later.yml: ""}
      tags: fork
    - *lookups
    - *include
    - *others
    - *delegate
    - own.things.write: *write
      with_dict: {host_vars/h3.yml: "age: 3", group_vars/spare.yml: "era: 3"}
      tags: fork
- name: the main process reads a host's files once
  hosts: h3
  gather_facts: false
  tasks:
    - assert: {that: [age == 3, era == 3]}
    - {own.things.write: {path: host_vars/h3.yml, text: "age: 4"}, tags: fork}
    - assert: {that: "age == hostvars.h3.age == 3"}

- name: templates that change what they are given
  hosts: h1
  gather_facts: false
  vars:
    of_play: {list: [1], set: !!set {1}}
    everything: "{{ [letters, settings, members, pair, of_play, tree, ansible_facts.tree, kept, said, groups, group_names, ansible_play_hosts,
      hostvars.h1.letters, hostvars.h1.members, hostvars.h1.tree, hostvars.h2.settings, ansible_run_tags, ansible_search_path] | string }}"
  tasks:
    - {own.things.give_facts: {tree: {leaves: [1]}}, tags: fork}
    - set_fact: {kept: {list: [1]}}
    - {debug: {msg: [1]}, register: said}
    - set_fact: {before: "{{ everything }}"}
    - debug: {msg: "{{ [letters.append(1), settings.update(depth=2), settings.names.pop(), of_play.list.clear()] }} {{ lookup('vars', 'everything') }}"}
      tags: either
    - debug: {msg: "{{ [tree.leaves.append(2), ansible_facts.tree.clear(), kept.list.append(2), said.msg.append(2)] }} {{ lookup('vars', 'everything') }}"}
      loop: [1, 2]
      ignore_errors: true
      tags: either
    - debug: {msg: "{{ [groups.all.append('x'), group_names.append('x'), ansible_play_hosts.pop(), ansible_search_path.pop()] }} {{ lookup('vars', 'everything') }}"}
      tags: either
    - debug: {msg: "{{ [hostvars.h1.letters.append(1), hostvars.h2.settings.clear(), hostvars.raw_get('h1').tree.leaves.append(3)] }} {{ lookup('vars', 'everything') }}"}
      tags: either
    - debug: {msg: "{{ [members.add(2), of_play.set.add(2), hostvars.h1.members.add(3)] }} {{ lookup('vars', 'everything') }}"}
      tags: either
    - {debug: {msg: "{{ [pair[0].append(2), pair[1][2].clear(), (pair | first).append(3), hostvars.h1.pair[0].pop()] }} {{ pair }}"}, tags: either}
    - {debug: {msg: never}, when: "members.clear() or letters.clear() or false", tags: either}
    - {debug: {msg: "{{ vars.letters.append(1) }}{{ vars.pop('settings') }}{{ appender }}{{ item.append(1) }}"}, loop: [[1]], tags: either}
    - debug: {msg: "{% set own = [] %}{% set ns = namespace(n=1) %}{% set ns.n = 2 %}{{ own.append(ns.n) }}{{ own }}"}
    - {debug: {msg: "{{ meddler }} {{ lookup('vars', 'everything') }}"}, loop: [1, 2], tags: fork}
    - {debug: {msg: "{{ letters }}"}, tags: spoiled}
    - {debug: {msg: [a constant]}, tags: spoiled, register: spoiled}
    - assert: {that: everything == before}

    - set_fact: {one: "{{ letters }}", same: "{{ [settings, settings] }}", odd: "{{ [(1, 2), members, 1.0, none] }}", day: 2020-01-01}
    - set_fact: {other: "{{ letters }}", other_set: "{{ members }}"}
    - debug: {msg: "{{ [one, other, letters, same, odd, day] | to_yaml }} {{ one is sameas other }} {{ odd | map('type_debug') }} {{ other_set is sameas members }}"}
    - {set_fact: {everyone: "{{ hostvars.h2 }}"}, ignore_errors: true, tags: either}
