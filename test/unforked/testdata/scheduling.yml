# There are three forks. A task with the tag "announced" leaves NAME.HOST.ended once its result has come.
- name: forks
  hosts: all
  gather_facts: false
  tasks:
    - command: "{{ playbook_dir }}/files/meet.sh {{ playbook_dir }}/forks {{ inventory_hostname }} 3"
    - {debug: {msg: "{{ title }}"}, run_once: true, register: once}
- name: throttle
  hosts: h1,h2,h3
  gather_facts: false
  tasks:
    - {command: "{{ playbook_dir }}/files/meet.sh {{ playbook_dir }}/throttle {{ inventory_hostname }} 2", throttle: 2}
- name: serial
  hosts: all
  serial: [1, 3]
  gather_facts: false
  tasks:
    - {set_fact: {batch: "{{ ansible_play_batch }}"}, run_once: true, throttle: 1}
    - debug: {msg: "{{ batch }}"}

# The text of an error depends on where the alarm finds the task, so these are not in a playbook whose output counts.
- name: timeout
  hosts: h1
  gather_facts: false
  tasks:
    - timeout: 1
      ignore_errors: true
      tags: [either, varies]
      block:
        - {command: sleep 5, register: slept}
        - {assert: {that: "range(10000000000) | select('eq', -1) | list == []"}, register: computed}
    - {debug: {msg: in time}, timeout: 60, tags: either}
    - assert: {that: "slept.timedout.period == computed.timedout.period == 1"}

- name: a module's task sees the other hosts as they were when it started
  hosts: h1,h2
  gather_facts: false
  vars:
    wait: "{{ playbook_dir }}/files/await.sh {{ playbook_dir }}"
  tasks:
    - name: first
      command: "{{ wait ~ '/first.h2.ended' if inventory_hostname == 'h1' else 'true' }}"
      register: first
      failed_when: first.rc != 0 or hostvars.h2.first is defined
      tags: [announced, either]
- name: so does a later item, and a fork that it needs only then
  hosts: h1,h2
  gather_facts: false
  vars:
    wait: "{{ playbook_dir }}/files/await.sh {{ playbook_dir }}"
    later: echo {{ hostvars.h2.second is defined }}
  tasks:
    - name: second
      command: "{{ [wait ~ '/second.h2.ended', later, later][item] if inventory_hostname == 'h1' else 'true' }}"
      loop: "{{ [0, 1, 2] if inventory_hostname == 'h1' else [0] }}"
      changed_when: item == 2 and lookup('vars', 'counted') == 1 and hostvars.h2.second is not defined
      register: second
      tags: [announced, either]

- name: another host changes facts and the inventory meanwhile
  hosts: h1,h2
  gather_facts: false
  vars:
    view: "{{ [hostvars.h2.moved | default('no'), hostvars.h1.given | default('no'), hostvars.h1.ansible_facts.given | default('no'),
      hostvars.h2.group_names, hostvars.h2.groups, groups, query('inventory_hostnames', 'movers'), given | default('no')] }}"
  tasks:
    # Under linear, no host gets ahead.
    - command: "{{ playbook_dir }}/files/await.sh {{ playbook_dir }}/moved.h2.ended"
      when: inventory_hostname == 'h1' and not in_step
      changed_when: "'yes' in view or 'movers' in view | string"
      tags: either
    - when: inventory_hostname == 'h2'
      block:
        - set_fact: {moved: "yes"}
        - {set_fact: {given: "yes", cacheable: true}, delegate_to: h1, delegate_facts: true}
        - {group_by: {key: movers}, tags: either}
        - {name: moved, debug: {msg: moved}, tags: announced}
    - {debug: {var: view}, tags: either}

- name: a task that sleeps between tries holds up no other host
  hosts: h1,h2
  gather_facts: false
  tasks:
    - name: tries
      debug: {msg: waiting}
      until: inventory_hostname == 'h2' or ('tries.h2.ended' is exists and hostvars.h2.tried is not defined)
      retries: 600
      delay: 0.2
      register: tried
      tags: [announced, varies, either]
- name: nor does one that sleeps between items
  hosts: h1,h2
  gather_facts: false
  tasks:
    - name: items
      assert: {that: item < 599, quiet: true}
      loop: "{{ range(600) | list }}"
      loop_control: {pause: 0.2, break_when: "inventory_hostname == 'h2' or 'items.h2.ended' is exists"}
      tags: [announced, varies, either]

- name: a task that forks in the middle of a template leaves no trace in another's
  hosts: h1,h2
  gather_facts: false
  tasks:
    - name: middle
      ping:
      changed_when: members.add(3) is none
      failed_when: ansible_facts.absent | default(1) == 2 or lookup("pipe", meeting) == "never"
      vars: {meeting: "{{ playbook_dir }}/files/meet.sh {{ playbook_dir }}/middle {{ inventory_hostname }} 2 >/dev/null"}
      tags: fork

- name: tasks that overlap keep their own options, warnings and decrypted files
  hosts: h1,h2,h3
  gather_facts: false
  tasks:
    - copy: {src: vaulted.sh, dest: "{{ data }}/{{ inventory_hostname }}", mode: "0644"}
      when: number | int < 3 or lookup('vars', 'counted') == 0
      environment: {FOR_ONE_TASK: "{{ title }}"}
      changed_when: lookup('file', 'absent-' ~ inventory_hostname, errors='warn') is none
      no_log: "{{ number | int == 2 }}"
      tags: either
- name: no decrypted file is left
  hosts: h1
  gather_facts: false
  tasks:
    - assert: {that: "not query('lines', 'grep -rls plain.text.of.the.[v]ault ~/.ansible/tmp/ansible-local-*; true')"}
      tags: either

- name: another host includes a role with plugins meanwhile
  hosts: h1,h2
  gather_facts: false
  tags: either
  tasks:
    - command: "{{ playbook_dir }}/files/await.sh {{ playbook_dir }}/included.h2.ended"
      when: inventory_hostname == 'h1' and not in_step
      changed_when: ('/a/b' | dirname) != '/a'
    - {include_role: {name: late}, when: inventory_hostname == 'h2'}
    - {name: included, debug: {msg: included}, tags: announced}
