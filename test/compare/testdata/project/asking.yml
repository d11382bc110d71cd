- hosts: localhost
  gather_facts: false
  vars_files: [vault.yml]
  vars_prompt:
    - {name: phrase, prompt: Phrase}
    - {name: colour, prompt: Colour, private: false}
  tasks:
    - {pause: {prompt: Proceed}, register: paused, when: ansible_version.minor >= 15}
    - {name: typed, planted: {stock: {}, warm: {said: "{{ phrase }}"}}}
    - name: real
      shell: echo {{ colour }} {{ phrase | length }} {{ from_file | length }} {{ paused.user_input | default('go') }} >> ran
      check_mode: false
