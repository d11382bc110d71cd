- ansible.builtin.package_facts:
- ansible.builtin.assert:
    that: ansible_facts['system'] == 'Linux'
- ansible.builtin.file: {path: "{{ hard_etc }}", state: directory, mode: "0755"}
- ansible.builtin.import_tasks: sections.yml
