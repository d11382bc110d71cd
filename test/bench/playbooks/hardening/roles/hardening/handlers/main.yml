- name: Reload
  ansible.builtin.command: ls {{ hard_etc }}
