# Each step leaves an idle daemon or Python behind, and then needs what that holds.
- hosts: all
  gather_facts: false
  become: true
  vars:
    python: /usr/bin/python3
    ansible_python_interpreter: "{{ '/var/turbod/turbo-client' if way == 'interpreter' else python }}"
    under_run: "{{ way not in ['stock', 'interpreter'] }}"
  environment: {TURBO_STRICT: "1", TURBO_PYTHON: "{{ python }}"}
  tasks:
    - user: {name: builder, uid: 1500}
    - &as_builder {ping: {}, become_user: builder}
    - name: the account has a daemon, so the rest proves something
      command: pgrep --uid 1500 --full "turbod serve"
      become_user: builder
      when: way != 'stock'
    - user: {name: builder, home: /home/moved, move_home: true}
    - *as_builder
    - shell: cd / && usermod --home /home/again --move-home builder
    - when: under_run
      block:
        - *as_builder
        - raw: usermod --home /home/raw --move-home builder
        - *as_builder
        - {command: sudo usermod --home /home/sudo --move-home builder, become: false}
        - *as_builder
        - {user: {name: builder, home: /home/cold, move_home: true}, environment: {TURBO_MODE: "off", TURBO_STRICT: "0"}}
        - copy: {dest: /var/offboard, mode: "0755", content: "#!/bin/sh\nexec usermod --home /home/$1 --move-home builder\n"}
        - *as_builder
        - command: /var/offboard unseen
        - *as_builder
        - raw: /var/offboard unseen_raw
    - *as_builder
    - user: {name: builder, state: absent, remove: true}

    - {ping: {}, vars: {python: /var/data/bin/python3}}
    - ansible.posix.mount: {path: /var/data, state: unmounted}
    - shell: mount -t tmpfs tmpfs /var/data && python3 -m venv --copies --without-pip /var/data
    - {ping: {}, vars: {python: /var/data/bin/python3}}
    - command: umount /var/data

    - {ping: {}, become_user: app}
    - {command: umount /tmp, environment: {TMPDIR: /var/tmp}}  # or stock loses its own payload
