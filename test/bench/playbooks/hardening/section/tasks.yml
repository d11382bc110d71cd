- name: "{N}.1 | Configure the service"
  when: hard_rule_{N}_1
  tags: [level1, section{N}]
  block:
    - name: "{N}.1 | Look for its file"
      ansible.builtin.stat: {path: "{{ hard_file_{N} }}"}
      register: hard_stat_{N}
    - name: "{N}.1 | Keep the old file"
      ansible.builtin.command: cp {{ hard_file_{N} }} {{ hard_file_{N} }}.old
      when: hard_stat_{N}.stat.exists
    - name: "{N}.1 | Set its options"
      ansible.builtin.lineinfile:
        path: "{{ hard_file_{N} }}"
        regexp: "^{{ item.key }} "
        line: "{{ item.key }} {{ item.value }}"
        create: true
        mode: "{{ hard_mode }}"
      loop: "{{ hard_settings_{N} | dict2items }}"
      notify: Reload
    - name: "{N}.1 | Count them"
      ansible.builtin.shell: grep -c . {{ hard_file_{N} }}
      register: hard_count_{N}
      changed_when: false
      check_mode: false
      failed_when: hard_count_{N}.rc not in [0, 1]
    - name: "{N}.1 | Warn of an empty file"
      ansible.builtin.debug: {msg: "{{ hard_file_{N} }} is empty"}
      when: hard_count_{N}.stdout | int == 0

- name: "{N}.2 | Write the policy"
  when:
    - hard_rule_{N}_2
    - ansible_facts['system'] == 'Linux'
  tags: [level1, section{N}]
  block:
    - name: "{{ hard_title_{N} }} | Render it"
      ansible.builtin.template: {src: policy.j2, dest: "{{ hard_policy_{N} }}", mode: "{{ hard_mode }}"}
      vars: {settings: "{{ hard_settings_{N} }}"}
      notify: Reload
    - name: "{N}.2 | Protect it"
      ansible.builtin.file: {path: "{{ hard_policy_{N} }}", owner: "{{ hard_owner }}", mode: go-rwx}
    - name: "{N}.2 | Tighten it"
      ansible.builtin.replace: {path: "{{ hard_policy_{N} }}", regexp: '^TRIES \d+', replace: TRIES 4}
    - name: "{N}.2 | Label it"
      ansible.builtin.command: restorecon {{ hard_policy_{N} }}
      when: ansible_facts['os_family'] == 'Nowhere'

- name: "{N}.3 | Apply level 2"
  when: hard_rule_{N}_3
  tags: [level2, section{N}]
  block:
    - name: "{N}.3 | Find loose files"
      ansible.builtin.find: {paths: "{{ hard_etc }}"}
      register: hard_loose_{N}
    - name: "{N}.3 | Protect them"
      ansible.builtin.file: {path: "{{ item.path }}", mode: "{{ hard_mode }}"}
      loop: "{{ hard_loose_{N}.files | default([]) }}"
    - name: "{N}.3 | Log more"
      ansible.builtin.lineinfile: {path: "{{ hard_file_{N} }}", line: log verbose}
      notify: Reload
    - name: "{N}.3 | Note it"
      ansible.builtin.set_fact: {hard_tightened_{N}: true}

- name: "{N}.4 | Report banned packages"
  ansible.builtin.debug: {msg: "{{ item }} is installed"}
  loop: "{{ hard_packages_{N} }}"
  when: item in ansible_facts.packages
- name: "{N}.4 | Turn the service off"
  ansible.builtin.file: {path: "{{ hard_file_{N} }}", state: absent}
  when: hard_rule_{N}_4
- name: "{N}.4 | Mask it"
  ansible.builtin.file: {src: /dev/null, dest: "{{ hard_file_{N} }}", state: link}
  when:
    - hard_rule_{N}_5
    - hard_service_{N} in ansible_facts.packages

- name: "{N}.5 | Audit"
  when: hard_rule_{N}_5
  tags: [audit, section{N}]
  block:
    - name: "{N}.5 | Read the policy"
      ansible.builtin.command: cat {{ hard_policy_{N} }}
      register: hard_audit_{N}
      changed_when: false
      check_mode: false
    - name: "{N}.5 | Check it"
      ansible.builtin.assert:
        that: hard_audit_{N}.stdout_lines | select('match', 'TRIES') | list | length == 1
        quiet: true
    - name: "{N}.5 | Record it"
      ansible.builtin.set_fact:
        hard_findings: "{{ hard_findings + [hard_title_{N} ~ ': ' ~ hard_audit_{N}.stdout_lines[1:] | join(', ')] }}"
    - name: "{N}.5 | Say so"
      ansible.builtin.debug: {msg: "{{ hard_findings | last }}"}
