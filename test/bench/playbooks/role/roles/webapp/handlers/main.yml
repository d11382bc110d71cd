- name: Restart the application
  ansible.builtin.command: "{{ webapp_home }}/current/control restart"

- name: Reload the proxy
  ansible.builtin.shell: echo reloaded >> {{ webapp_logs }}/proxy.log
