- name: Write the configuration
  ansible.builtin.template: {src: app.conf.j2, dest: "{{ webapp_etc }}/app.conf", mode: "0644"}
  notify: Restart the application

- name: Write the unit
  ansible.builtin.template: {src: app.service.j2, dest: "{{ webapp_etc }}/app.service", mode: "0644"}
  notify: Restart the application

- name: Rotate the logs
  ansible.builtin.copy: {src: logrotate.conf, dest: "{{ webapp_etc }}/logrotate.conf", mode: "0644"}

- name: Set the environment
  ansible.builtin.lineinfile:
    path: "{{ webapp_etc }}/environment"
    regexp: "^{{ item.key }}="
    line: "{{ item.key }}={{ item.value }}"
    create: true
    mode: "0640"
  loop: "{{ {'MODE': 'production', 'PORT': webapp_port, 'LANG': 'C.UTF-8'} | dict2items }}"

- name: Lower the log level
  ansible.builtin.replace: {path: "{{ webapp_etc }}/app.conf", regexp: "^log_level = .*", replace: log_level = warning}

- name: Add the database section
  ansible.builtin.blockinfile:
    path: "{{ webapp_etc }}/app.conf"
    block: |
      [database]
      url = postgresql://db.example.org/{{ webapp_name }}

- name: Work out the number of workers
  ansible.builtin.set_fact:
    webapp_workers: "{{ [webapp_sites | length * 2, 8] | min }}"

- name: Set the number of workers
  ansible.builtin.lineinfile: {path: "{{ webapp_etc }}/app.conf", regexp: "^workers", line: "workers = {{ webapp_workers }}"}

- name: Write the cache settings
  ansible.builtin.copy: {content: "cache = 64M\n", dest: "{{ webapp_etc }}/conf.d/10-cache", mode: "0644"}

- name: Write the mail settings
  ansible.builtin.copy: {content: "mail = localhost\n", dest: "{{ webapp_etc }}/conf.d/20-mail", mode: "0644"}

- name: Join the settings
  ansible.builtin.assemble: {src: "{{ webapp_etc }}/conf.d", dest: "{{ webapp_etc }}/extra.conf", mode: "0644"}

- name: Create the log
  ansible.builtin.file: {path: "{{ webapp_logs }}/app.log", state: touch, mode: "0640"}

- name: Create the database once
  ansible.builtin.shell:
    cmd: echo schema 7 > {{ webapp_home }}/schema
    creates: "{{ webapp_home }}/schema"
