# The user's plugins keep state, and note each call in calls.log. Shell commands note theirs too.
# Jinja resolves each name of a template before it runs any of it, so the lookup `vars` puts a plugin's use off.
- name: the plugins of a collection
  hosts: h1
  gather_facts: false
  tasks:
    - {debug: {msg: "{{ counted }}"}, when: false}
    - tags: fork
      block:
        - debug: {msg: "{{ 1 | own.things.count }} {{ 2 | own.things.count }}"}
        - debug: {msg: "{{ hostvars.h1.counted }}"}
        - debug: {msg: "{{ letters | map('own.things.count') }}"}
        - debug: {msg: "{{ letters | select('own.things.first') }}"}
        - {debug: {msg: "{{ lookup('template', 'counted.j2', errors='ignore') | default('swallowed') }}"}}
        - {debug: {var: counted}}
        - {debug: {msg: never}, when: 1 is not own.things.first}
        - {debug: {msg: "{{ item }}"}, with_own.things.meddle: [term]}
        - {debug: {msg: "{{ 1 | own.things.noisy }}"}}
        - {debug: {msg: "{{ 1 | own.things.noisy }}"}}
        - {own.things.write: {path: written, text: ""}, loop: [1, 2]}
        - {raw: "true", vars: {ansible_connection: own.things.nearby}}
        - {debug: {msg: connects}, vars: {ansible_connection: own.things.nearby}}
        - {debug: {msg: has a shell}, vars: {ansible_shell_type: own.things.posix}}
        - {raw: echo $BECAME, become: true, become_method: own.things.oneself}
        - {debug: {msg: becomes}, become: true, become_method: own.things.oneself}

        - name: after a lookup that has an effect
          debug: {msg: "{{ lookup('pipe', 'echo pipe >>calls.log; echo noise >&2; cat') }} {{ lookup('vars', 'counted') }}"}
        - name: after a warning, a change of a variable and an item's event
          debug: {msg: "{{ lookup('file', 'absent', errors='warn') }} {{ members.add(members | length + 1) }} {{ members }} {{ lookup('vars', 'counted') if item == 2 else 0 }}"}
          loop: [1, 2, 3]
        - name: after an item's fact
          set_fact: {sum: "{{ sum | default(0) + item + (lookup('vars', 'counted') if item == 2 else 0) }}"}
          loop: [1, 2, 3]
        - name: after a retry
          debug: {msg: again}
          register: tried
          until: tried.attempts > 1 and lookup('vars', 'counted') == 1
          delay: 0
        - name: in an item's label
          debug: {msg: labelled}
          loop: [1, 2]
          loop_control: {label: "{{ lookup('vars', 'counted') if item == 2 else 0 }}"}
        - name: after a module
          shell: echo changed_when >>{{ playbook_dir }}/calls.log
          changed_when: counted == 1
        - name: between modules
          shell: echo item {{ item }} {{ lookup('vars', 'counted') if item == 2 else 0 }} >>{{ playbook_dir }}/calls.log
          loop: [1, 2, 3]
        - name: in a module's template, once it has a directory on the host
          template: {src: counted.j2, dest: "{{ data }}/counted", mode: "0644"}
    - debug: {msg: "{{ letters }} {{ members }} {{ sum }}"}

- name: plugins that the main process has already loaded
  hosts: h1
  gather_facts: false
  tags: fork
  tasks:
    - {name: "{{ 1 | own.things.count }} {{ 1 is own.things.first }}", debug: {msg: "{{ 2 | own.things.count }}"}}
    - debug: {msg: "{{ 2 is own.things.first }}"}

- name: a role's plugins, some of which replace core's
  hosts: h1
  gather_facts: false
  tags: either
  tasks:
    - debug: {msg: "{{ '/a' | basename }} {{ ' a' | trim }} {{ '/' is abs }} {{ lookup('env', 'LANG') }}"}
    - &unknown {debug: {msg: "{{ 1 | count_calls }}"}, ignore_errors: true}
    - &module {action: "{{ 'slurp' }}", args: {src: "{{ playbook_dir }}/files/table.csv"}}
    - &action {action: "{{ 'fail' }}", ignore_errors: true}
    - &template {template: {src: brackets.j2, dest: "{{ data }}/copied", mode: "0644"}}
    - include_role: {name: plugins}
    - debug: {msg: "{{ '/a' | ansible.builtin.basename }} {{ lookup('ansible.builtin.env', 'LANG') }}"}
    - debug: {msg: "{{ 1 | string }} {{ 1 is defined }}"}
    - debug: {msg: "{{ '/a' | basename }} {{ ' a' | trim }} {{ '/' is abs }} {{ lookup('env', 'LANG') }}"}
    - {debug: {msg: "{{ 1 | count_calls }}"}, loop: [1, 2], tags: fork}
- {name: "one that was unknown", hosts: h1, gather_facts: false, tags: fork, tasks: [*unknown]}
- {name: "a module", hosts: h1, gather_facts: false, tags: either, tasks: [*module]}
- {name: "an action", hosts: h1, gather_facts: false, tags: either, tasks: [*action]}
- {name: "an action that another calls", hosts: h1, gather_facts: false, tags: fork, tasks: [*template]}

- name: a role's vars plugin
  hosts: h1
  gather_facts: false
  tags: either
  tasks:
    - include_role: {name: counting}
    - debug: {msg: "{{ vars_calls }}"}
    - {debug: {msg: "{{ hostvars.h2.vars_calls }} {{ hostvars.h2.vars_calls }}"}, tags: fork}
    - {debug: {msg: "{{ ansible_delegated_vars.h2.vars_calls }}"}, delegate_to: h2, tags: fork}
    - debug: {msg: "{{ vars_calls }}"}
