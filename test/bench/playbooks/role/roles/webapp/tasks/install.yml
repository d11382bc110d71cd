- name: Look for an installed release
  ansible.builtin.stat:
    path: "{{ webapp_release }}"
  register: installed

- name: Create the directories
  ansible.builtin.file: {path: "{{ item }}", state: directory, mode: "0755"}
  loop:
    - "{{ webapp_release }}"
    - "{{ webapp_etc }}/conf.d"
    - "{{ webapp_etc }}/sites"
    - "{{ webapp_logs }}"

- name: Install the release
  when: not installed.stat.exists
  block:
    - name: Make a staging directory
      ansible.builtin.tempfile: {state: directory, path: "{{ root }}"}
      register: staging

    - name: Stage the control script
      ansible.builtin.copy: {src: control, dest: "{{ staging.path }}/control", mode: "0755"}

    - name: Stage the version file
      ansible.builtin.copy: {content: "{{ webapp_version }}\n", dest: "{{ staging.path }}/VERSION", mode: "0644"}

    - name: Pack the release
      ansible.builtin.command: {cmd: tar -cf release.tar control VERSION, chdir: "{{ staging.path }}"}

    - name: Unpack the release
      ansible.builtin.unarchive: {src: "{{ staging.path }}/release.tar", dest: "{{ webapp_release }}", remote_src: true}

    - name: Remove the staging directory
      ansible.builtin.file: {path: "{{ staging.path }}", state: absent}

- name: Point to the release
  ansible.builtin.file: {src: "releases/{{ webapp_version }}", dest: "{{ webapp_home }}/current", state: link}
  notify: Restart the application

- name: List the releases
  ansible.builtin.find: {paths: "{{ webapp_home }}/releases", file_type: directory}
  register: releases

- name: Remove old releases
  ansible.builtin.file: {path: "{{ item.path }}", state: absent}
  loop: "{{ (releases.files | sort(attribute='path'))[:-3] }}"
