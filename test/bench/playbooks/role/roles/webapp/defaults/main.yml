webapp_name: shop
webapp_version: 2.4.1
webapp_port: 8080
webapp_home: "{{ root }}/opt/{{ webapp_name }}"
webapp_release: "{{ webapp_home }}/releases/{{ webapp_version }}"
webapp_etc: "{{ root }}/etc/{{ webapp_name }}"
webapp_logs: "{{ root }}/var/log/{{ webapp_name }}"
webapp_sites:
  - {name: store, port: 8081, aliases: [www, shop]}
  - {name: admin, port: 8082, aliases: []}
  - {name: api, port: 8083, aliases: [v1, v2]}
webapp_limits:
  nofile: 4096
  nproc: 512
webapp_tls: false
