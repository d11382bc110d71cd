- name: uri with credentials and a cookie
  uri: {url: "{{ web }}/login", user: me, password: hunter2, force_basic_auth: true, return_content: true}
- name: uri without them
  uri: {url: "{{ web }}/moved", return_content: true}
- name: uri with a body
  uri: {url: "{{ web }}/echo", method: POST, body_format: json, body: {a: [1, null, false]}, return_content: true}
- name: "fails: uri not found"
  uri: {url: "{{ web }}/missing"}
- name: get_url
  get_url: {url: "{{ web }}/echo", dest: "{{ dir }}/download"}
- name: "fails: get_url with the wrong checksum"
  get_url: {url: "{{ web }}/echo", dest: "{{ dir }}/bad", checksum: "sha1:{{ '0' * 40 }}"}
