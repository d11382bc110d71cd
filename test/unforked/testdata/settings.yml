# It follows leaks.yml, with what a task's keywords, plugins and warnings could leave.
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
