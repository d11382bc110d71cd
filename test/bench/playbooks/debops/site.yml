# Public roles, which the benchmark installs and runs in check mode. None reaches the network, or acts in that mode.
- hosts: all
  collections: [debops.debops]
  roles: [environment, sysnews, logrotate, cron, nsswitch, apt_preferences, machine, pam_access]
  post_tasks:
    - ansible.builtin.debug:
        msg: {databases: "{{ nsswitch__combined_database_map }}"}
