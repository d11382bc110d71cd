- name: Make a directory for this Python's client
  ansible.builtin.file:
    path: "{{ _turbod_client | dirname }}"
    state: directory
    mode: "0755"

# The client takes its Python from the link that has its own name and ".python".
- name: Link the client and its Python
  ansible.builtin.file:
    path: "{{ _turbod_client }}{{ item.suffix }}"
    src: "{{ item.target }}"
    state: link
    follow: false
    force: "{{ ansible_check_mode }}" # The binary may not be there yet.
  loop:
    - {suffix: .python, target: "{{ _turbod_python }}"}
    - {suffix: "", target: "{{ _turbod_root }}/bin/turbo-client"}
  loop_control:
    label: "{{ item.target }}"
  register: _turbod_links

- name: Switch to the client
  when: not (ansible_check_mode and _turbod_links is changed)
  block:
    # A broken interpreter would fail every later task, with a worse message.
    - name: Check that the client runs
      ansible.builtin.command:
        argv: ["{{ _turbod_client }}", -c, ""]
      changed_when: false

    - name: Remember the interpreter for tasks that run on the controller
      ansible.builtin.set_fact:
        _turbod_interpreters:
          remote: "{{ _turbod_client }}"
          local: "{{ _turbod_client if _turbod_is_local | bool else _turbod_earlier }}"

    # Unlike a fact, an included variable is worked out anew for each task.
    - name: Point the interpreter at the client
      ansible.builtin.include_vars: interpreter.yml

    - name: Replace an interpreter that an earlier fact has set
      ansible.builtin.set_fact:
        ansible_python_interpreter: "{{ _turbod_client }}"
      when: ansible_python_interpreter != _turbod_client

    - name: Check that nothing overrides the interpreter
      ansible.builtin.assert:
        that: ansible_python_interpreter == _turbod_client
        fail_msg: >-
          An extra variable sets ansible_python_interpreter to {{ ansible_python_interpreter }}, and
          no role can override that. Move it to the inventory, or set it to {{ _turbod_client }}.
        quiet: true
