- name: authorized_key
  ansible.posix.authorized_key:
    user: "{{ lookup('pipe', 'id -un') }}"
    path: "{{ dir }}/authorized_keys"
    manage_dir: false
    key: ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA demo
  diff: true
- name: "system: sysctl"
  ansible.posix.sysctl: {name: vm.swappiness, value: "5", sysctl_file: "{{ dir }}/sysctl", reload: false}
  check_mode: true
- name: mount
  ansible.posix.mount: {path: "{{ dir }}/point", src: none, fstype: tmpfs, fstab: "{{ dir }}/fstab", state: present}
- name: a file to patch
  copy: {content: "before\n", dest: "{{ dir }}/text"}
- name: "system: patch"
  ansible.posix.patch: {src: change.patch, dest: "{{ dir }}/text"}
- name: "system: acl"
  ansible.posix.acl: {path: "{{ dir }}/text", entity: nobody, etype: user, permissions: r, state: present}
