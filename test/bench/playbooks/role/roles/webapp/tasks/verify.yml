- name: Wait for the proxy
  ansible.builtin.wait_for: {path: "{{ webapp_logs }}/proxy.log", search_regex: reloaded, timeout: 5}

- name: Read the version
  ansible.builtin.slurp: {src: "{{ webapp_home }}/current/VERSION"}
  register: version

- name: Check the version
  ansible.builtin.assert:
    that: version.content | b64decode | trim == webapp_version
    quiet: true

- name: Ask for the status
  ansible.builtin.command: "{{ webapp_home }}/current/control status"
  register: status
  changed_when: false

- name: Examine the environment file
  ansible.builtin.stat: {path: "{{ webapp_etc }}/environment"}
  register: environment_file

- name: List the configuration
  ansible.builtin.find: {paths: "{{ webapp_etc }}", recurse: true, get_checksum: true}
  register: configuration

- name: Record the deployment
  ansible.builtin.lineinfile: {path: "{{ webapp_logs }}/app.log", line: "deployed {{ webapp_version }}"}

- name: Outcome
  ansible.builtin.debug:
    msg:
      status: "{{ status.stdout }}"
      mode: "{{ environment_file.stat.mode }}"
      checksums: "{{ configuration.files | sort(attribute='path') | map(attribute='checksum') | list }}"
