- name: Write the sites
  ansible.builtin.template: {src: site.conf.j2, dest: "{{ webapp_etc }}/sites/{{ item.name }}.conf", mode: "0644"}
  loop: "{{ webapp_sites }}"
  notify: Reload the proxy

- name: Remove the default site
  ansible.builtin.file: {path: "{{ webapp_etc }}/sites/default.conf", state: absent}

- name: Install the certificate
  ansible.builtin.copy: {src: site.pem, dest: "{{ webapp_etc }}/site.pem", mode: "0600"}
  when: webapp_tls

- name: Restrict the admin site
  ansible.builtin.blockinfile:
    path: "{{ webapp_etc }}/sites/admin.conf"
    insertafter: server_name
    block: "    allow 10.0.0.0/8;\n    deny all;"
  notify: Reload the proxy

- name: Check the sites
  ansible.builtin.command: grep -rl proxy_pass {{ webapp_etc }}/sites
  register: checked
  changed_when: false
  failed_when: checked.stdout_lines | length != webapp_sites | length
