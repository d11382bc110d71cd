# An ordinary role's worth of work: 25 modules of 4 collections, as the login user and two become users.
- hosts: all
  vars:
    top: /var/lib/crowd
  tasks:
    - name: As root
      become: true
      block:
        - group: {name: crowd}
        - user: {name: app, groups: crowd, append: true}
        - getent: {database: passwd, key: app}
        - file: {path: "{{ top }}/{{ item.path }}", state: directory, owner: "{{ item.owner }}", mode: "0755"}
          loop: [{path: etc, owner: root}, {path: app, owner: app}, {path: deploy, owner: deploy}]
        - copy: {dest: "{{ top }}/etc/app.conf", content: "port = 80\nname = crowd\n", mode: "0644"}
        - lineinfile: {path: "{{ top }}/etc/app.conf", regexp: "^port", line: port = 8080}
        - blockinfile: {path: "{{ top }}/etc/app.conf", block: "workers = 4"}
        - replace: {path: "{{ top }}/etc/app.conf", regexp: crowd, replace: throng}
        - community.general.ini_file: {path: "{{ top }}/etc/app.ini", section: main, option: debug, value: "no", mode: "0644"}
        - community.general.filesize: {path: "{{ top }}/etc/swap", size: 64KiB}
        - ansible.posix.sysctl: {name: vm.swappiness, value: "10", sysctl_file: "{{ top }}/etc/sysctl.conf", reload: false}
        - ansible.posix.acl: {path: "{{ top }}/etc/app.conf", entity: app, etype: user, permissions: r, state: present}
        - community.crypto.openssh_keypair: {path: "{{ top }}/etc/ca", type: ed25519, backend: opensshbin}
        - community.crypto.openssh_cert:
            {type: user, signing_key: "{{ top }}/etc/ca", public_key: "{{ top }}/etc/ca.pub", path: "{{ top }}/etc/ca-cert.pub", valid_from: always, valid_to: forever}
        - slurp: {src: "{{ top }}/etc/ca.pub"}
          register: key
        - command: cat {{ top }}/etc/app.conf
          register: configuration
    - name: As the application's user
      become: true
      become_user: app
      block:
        - stat: {path: "{{ top }}/etc/app.ini"}
        - copy: {dest: "{{ top }}/app/users.csv", content: "name,uid\nada,7\n", mode: "0644"}
        - community.general.read_csv: {path: "{{ top }}/app/users.csv"}
          register: users
        - community.general.ini_file: {path: "{{ top }}/app/own.ini", section: main, option: colour, value: blue, mode: "0644"}
        - ansible.posix.authorized_key: {user: app, key: "{{ key.content | b64decode }}", path: "{{ top }}/app/keys", manage_dir: false}
        - command: id -un
          register: who
    - name: As the login user
      block:
        - ping:
        - get_url: {url: "file://{{ top }}/etc/app.ini", dest: "{{ top }}/deploy/app.ini", mode: "0644"}
        - community.general.archive: {path: "{{ top }}/app/*.csv", force_archive: true, dest: "{{ top }}/deploy/app.tgz", mode: "0644"}
        - unarchive: {src: "{{ top }}/deploy/app.tgz", dest: "{{ top }}/deploy", remote_src: true}
        - community.general.ini_file: {path: "{{ top }}/deploy/app.ini", section: main, option: debug, value: "yes", mode: "0644"}
        - tempfile: {path: "{{ top }}/deploy"}
        - find: {paths: "{{ top }}/deploy", patterns: "*.ini"}
          register: found
    - name: summary
      debug:
        msg:
          configuration: "{{ configuration.stdout_lines }}"
          users: "{{ users.list }}"
          who: "{{ who.stdout }}"
          found: "{{ found.matched }}"
