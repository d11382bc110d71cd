# turbod run ansible-playbook examples/resident/site.yml
#
# Prints [1, 2, 3]: one connection served all three notes. Without turbod it prints [1, 1, 1].
- hosts: localhost
  gather_facts: false
  tasks:
    - name: Make a directory for the database
      ansible.builtin.tempfile:
        state: directory
      register: scratch

    - name: Add notes
      example.notes.note:
        database: "{{ scratch.path }}/notes.db"
        text: "{{ item }}"
      loop: [milk, eggs, tea]
      environment:
        TURBO_MODE: resident
      register: notes

    - name: Show how often the connection had been used
      ansible.builtin.debug:
        msg: "{{ notes.results | map(attribute='uses') | list }}"

    - name: Remove the database
      ansible.builtin.file:
        path: "{{ scratch.path }}"
        state: absent
