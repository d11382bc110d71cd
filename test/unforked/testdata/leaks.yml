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
    - {debug: {msg: "{{ meddler }}"}, tags: fork}
    - {debug: {msg: "{{ letters }}"}, tags: spoiled}
    - {debug: {msg: [a constant]}, tags: spoiled, register: spoiled}
    - assert: {that: everything == before}

    - set_fact: {one: "{{ letters }}", same: "{{ [settings, settings] }}", odd: "{{ [(1, 2), members, 1.0, none] }}", day: 2020-01-01}
    - set_fact: {other: "{{ letters }}", other_set: "{{ members }}"}
    - debug: {msg: "{{ [one, other, letters, same, odd, day] | to_yaml }} {{ one is sameas other }} {{ odd | map('type_debug') }} {{ other_set is sameas members }}"}
    - {set_fact: {everyone: "{{ hostvars.h2 }}"}, ignore_errors: true, tags: either}

- name: the objects of a task, which hosts and includes share
  hosts: h1,h2
  serial: 1
  gather_facts: false
  tasks:
    - debug: {msg: "{{ title }}"}
      no_log: "{{ number | int == 1 }}"
      check_mode: "{{ number | int == 1 }}"
      delegate_to: "{{ 'h3' if number | int == 1 else omit }}"
      environment: {FOR_ONE_TASK: "{{ title }}"}
      changed_when: true
      notify: "handler {{ number }}"
    - {include_tasks: included.yml, loop: [1, 2], loop_control: {loop_var: passed}}
    - {include_role: {name: checked}}
    - {meta: flush_handlers}
    - {debug: {msg: "{{ item | default('no item') }} {{ passed | default('gone') }} {{ gathered }} {{ ansible_become | default('unset') }}"}}
  handlers:
    - {name: handler 1, debug: {msg: "{{ title }}"}}
    - {name: handler 2, set_fact: {handled: "{{ title }}"}}

- name: the options of plugins
  hosts: h1
  gather_facts: false
  tasks:
    - tags: either
      block:
        - debug:
            msg:
              - "{{ lookup('ini', 'key', file='settings.ini', section='two') }} {{ lookup('csvfile', 'key', file='table.csv', delimiter=',') }}"
              - "{{ lookup('template', 'brackets.j2', variable_start_string='[[', variable_end_string=']]', template_vars={'number': 7}) }}"
              - "{{ lookup('env', 'UNSET', default='given') }} {{ lookup('first_found', ['none'], skip=true) }} {{ lookup('vars', 'none', default=1) }}"
              - "{{ lookup('file', 'settings.ini', rstrip=false) }} {{ query('sequence', start=3, end=4, format='n%d') }}"
        - debug:
            msg:
              - "{{ lookup('ini', 'key', file='settings.ini', errors='warn') }} {{ lookup('csvfile', 'key', file='table.csv') }}"
              - "{{ lookup('template', 'brackets.j2') }} {{ lookup('env', 'UNSET') }} {{ lookup('first_found', ['none'], errors='warn') }}"
              - "{{ lookup('file', 'settings.ini') }} {{ query('sequence', end=2) }} {{ lookup('vars', 'none') | default('undefined') }}"
        - raw: echo $0
          vars: {ansible_executable: /bin/bash}
        - raw: echo $0
    - shell: &show echo "[$FOR_ONE_TASK]" $PWD; umask; grep '^Sig[BI]' /proc/self/status; [ $(cut -d' ' -f6 /proc/$$/stat) != $MAIN_SESSION ]
      args: {chdir: /}
      environment: {FOR_ONE_TASK: module}
      vars: {ansible_remote_tmp: "{{ playbook_dir }}/elsewhere", ansible_pipelining: false}
    - shell: *show
    - debug: {msg: "[{{ lookup('env', 'FOR_ONE_TASK') }}]"}

- name: the vault
  hosts: h1
  gather_facts: false
  tasks:
    - debug: {msg: the-inline-value and the-vaulted-value are not yet decrypted}
    - {assert: {that: inline_secret | length == 16}, tags: either}
    - {include_vars: vaulted.yml, tags: either}
    - debug: {msg: "the-inline-value and {{ from_vault }}"}
    - {debug: {msg: "{{ lookup('file', 'vaulted.sh') | length }} {{ lookup('unvault', 'vaulted.sh') | length }}"}, tags: either}
    - {script: vaulted.sh, tags: either}
    - {raw: "grep -rls 'plain text of the [v]ault' $HOME/.ansible/tmp | wc -l", tags: either}

- name: a seeded generator in the main process
  hosts: h1
  gather_facts: false
  tags: seeded
  tasks:
    - &draw {set_fact: {drawn: "{{ drawn | default([]) + [range(40) | shuffle | string, lipsum(1)] }}"}, tags: [varies, either]}
    - {debug: {msg: "{{ 1000 | random(seed=inventory_hostname) }} {{ range(9) | shuffle(seed=1) }}"}, tags: either}
- name: the same seed again
  hosts: h1
  gather_facts: false
  tags: seeded
  tasks:
    - *draw
    - assert: {that: drawn | unique | length == 4}

- name: warnings and deprecations
  hosts: h1
  gather_facts: false
  tasks:
    - &warn {debug: {msg: "{{ lookup('file', 'absent', errors='warn') }} {{ play_hosts }} {{ 'maybe' | bool }}"}, register: warned}
    - *warn
    - debug: {var: warned}
    - &python_warns {debug: {msg: "{{ 'a' is match('[[a]') }}"}, tags: either}
    - *python_warns
    - &retired {debug: {msg: "{{ 'a b' | own.things.retired }}"}, tags: either}
    - *retired
    - {debug: {msg: "{{ letters }}"}, loop: [1, 2], loop_control: {loop_var: letters}}
    - {debug: {msg: never}, when: "'{{ inventory_hostname }}' == 'h2'"}
    - debug: {var: nowhere}
    - {debug: {msg: never}, loop: "{{ nowhere }}", when: nowhere_either, ignore_errors: true}
    - {debug: {msg: "{{ tree }}"}}

- name: keywords
  hosts: h1
  gather_facts: false
  tasks:
    - {set_fact: {tries: "{{ tries | default(0) }}"}, register: tried, until: tried.attempts == 2, delay: 0, tags: either}
    - {assert: {that: false}, retries: 1, delay: 0, ignore_errors: true, tags: either}
    - {debug: {msg: "{{ ansible_loop }}"}, loop: [1, 2, 3], loop_control: {extended: true, label: "<{{ item }}>", break_when: item == 2}}
    - {debug: {msg: "{{ item }}"}, loop: [1, 2], loop_control: {pause: 0.01}, tags: either}
    - {debug: {msg: hidden}, loop: [hidden], no_log: true, register: hidden}
    - {assert: {that: "'hidden' == broken"}, no_log: true, ignore_errors: true}
    - {debug: {var: hidden}}
    - {set_stats: {data: {total: 1, list: [1]}}, loop: [1, 2], tags: either}
    - {group_by: {key: grouped}, tags: either}
    - debug: {msg: "{{ groups.grouped }} {{ group_names }}"}
    - block: [{fail: {msg: "{{ title }}"}}]
      rescue: [{debug: {msg: "{{ ansible_failed_task.args }} {{ ansible_failed_task.connection }} {{ ansible_failed_result }}"}}]
    - {debug: {no_such: 1}, ignore_errors: true}
    - {debug: {msg: "{{ 1 | no_such }}"}, ignore_errors: true, tags: either}
    - {debug: {msg: "{{ 1 + }}"}, ignore_errors: true}
    - {include_tasks: "{{ nowhere }}", when: false}
    - {command: sleep 5, timeout: 1, ignore_errors: true, tags: either}
    - {assert: {that: "range(10000000000) | select('eq', -1) | list == []"}, timeout: 1, ignore_errors: true, tags: [either, varies]}
    - {debug: {msg: in time}, timeout: 3, tags: either}
    - {command: echo later, async: 60, poll: 1, register: job, tags: [either, varies]}
    - assert: {that: job.stdout == 'later'}
    - {ping: {data: crash}, ignore_errors: true, tags: varies}
    - {template: {src: brackets.j2, dest: "{{ data }}/rendered", mode: "0644"}, diff: true}
    - {gather_facts: {gather_subset: ['!all', '!min', user]}, vars: {ansible_python_interpreter: auto_silent}, tags: either}
    - debug: {msg: "{{ ansible_facts.discovered_interpreter_python }}"}

- name: actions that only linear allows
  hosts: h1
  strategy: linear
  gather_facts: false
  tasks:
    - {add_host: {name: "added{{ item }}", groups: grouped, colour: "{{ letters }}"}, loop: [1, 2], tags: either}
    - {debug: {msg: "{{ groups.grouped }} {{ hostvars.added2.colour }}"}, tags: either}
    - {pause: {prompt: without a terminal}, tags: [either, varies]}
