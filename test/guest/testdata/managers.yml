# Each case has its own runtime directory. raw starts its daemon in a session like the link's.
- hosts: all
  gather_facts: false
  vars:
    start: env TURBO_TTL=10m /var/turbod/turbo-client --turbod-start ansible.builtin </dev/null
  tasks:
    - name: start a daemon in a service
      raw: (echo 0 >{{ service }}/cgroup.procs && TURBO_RUNTIME_DIR=/run/service {{ start }})
    - name: end that service
      shell: kill $(cat {{ service }}/cgroup.procs); while grep -q . {{ service }}/cgroup.procs; do sleep 0.05; done; echo alive
      environment: {TURBO_RUNTIME_DIR: /run/service, TURBO_STRICT: "0"}

    - name: start a daemon as a user manager would
      raw: TURBO_RUNTIME_DIR=/run/alarm setpriv --inh-caps=+wake_alarm {{ start }}
    - name: wake alarm
      shell: grep CapInh /proc/$PPID/status
      environment: {TURBO_RUNTIME_DIR: /run/alarm}

    - name: umask
      shell: umask
      vars: {ansible_python_interpreter: /var/hiding/turbo-client}
      environment: {TURBO_RUNTIME_DIR: /run/umask, TURBO_PYTHON: /usr/bin/python3}
