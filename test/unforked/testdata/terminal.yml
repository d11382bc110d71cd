- name: prompts and the debugger
  hosts: h1
  gather_facts: false
  vars_prompt: [{name: colour, prompt: Colour, private: false}]
  tasks:
    - debug: {msg: "{{ colour }}"}
    - {own.things.give_facts: {tree: {leaves: [1]}}, tags: fork}
    - name: a module has no terminal
      shell: "! (: </dev/tty) 2>/dev/null"
    - assert: {that: "wanted == item", fail_msg: "{{ colour }} {{ members.add(2) }}"}
      loop: [1]
      vars: {wanted: 0}
      debugger: on_failed
      tags: either
# Under free, stock does not wait for a task that is done again. So each is the last of its play.
- name: the debugger changes a task and a fact
  hosts: h1
  gather_facts: false
  tasks:
    - assert: {that: "wanted == 1"}
      vars: {wanted: 0}
      debugger: on_failed
      tags: either
- {name: afterwards, hosts: h1, gather_facts: false, tasks: [debug: {msg: "{{ ansible_facts.tree }}"}]}
- name: pause, which only linear allows
  hosts: h1
  strategy: linear
  gather_facts: false
  tasks:
    - {pause: {prompt: Word, echo: false}, register: typed, tags: [either, varies]}
    - assert: {that: typed.user_input == 'sesame'}
