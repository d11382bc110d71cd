- name: "system: make a repository"
  shell: >-
    git init -q origin && cd origin && echo text > file && git add file && git commit -qm first
  args: {chdir: "{{ sandbox }}"}
  environment:
    GIT_AUTHOR_NAME: test
    GIT_AUTHOR_EMAIL: test@example.test
    GIT_AUTHOR_DATE: "2020-01-01T00:00:00Z"
    GIT_COMMITTER_NAME: test
    GIT_COMMITTER_EMAIL: test@example.test
    GIT_COMMITTER_DATE: "2020-01-01T00:00:00Z"
- name: "system: git"
  git: {repo: "{{ sandbox }}/origin", dest: "{{ sandbox }}/clone", umask: "077"}
- name: "system: git_config"
  community.general.git_config: {scope: file, file: "{{ dir }}/gitconfig", name: a.b, value: c}
- name: "system: subversion"
  subversion: {repo: "file://{{ dir }}/none", dest: "{{ dir }}/svn"}
  check_mode: true
- name: a file to pack
  copy: {content: "packed\n", dest: "{{ dir }}/file"}
- name: archive
  community.general.archive: {path: "{{ dir }}/file", dest: "{{ sandbox }}/file.tar", format: tar}
- name: a place to unpack
  file: {path: "{{ dir }}/out", state: directory}
- name: "system: unarchive"
  unarchive: {src: "{{ sandbox }}/file.tar", dest: "{{ dir }}/out", remote_src: true, list_files: true}
