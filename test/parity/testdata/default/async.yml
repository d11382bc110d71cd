- vars: {volatile: [ansible_job_id, results_file, jid]}
  block:
    - name: async, polled
      shell: umask > {{ dir }}/polled
      async: 120
      poll: 1
    # The job waits for the gate, so that its effect falls to the same task in every run.
    - name: async, left running
      shell: until [ -e {{ sandbox }}/gate ]; do sleep 0.1; done; echo through
      async: 120
      poll: 0
      register: job
    - name: open the gate
      file: {path: "{{ sandbox }}/gate", state: touch}
    - name: async_status
      async_status: {jid: "{{ job.ansible_job_id }}"}
      register: status
      until: status is finished
      retries: 120
      delay: 1
      vars: {volatile: [ansible_job_id, results_file, jid, attempts]}
