# The test looks for the marker afterwards. Ansible joins its halves, so the playbook does not hold it.
- name: secrets - fails by crashing with a secret
  acme.demo.probe:
    token: "{{ 'hush' ~ 'hush' }}"
    code: os.kill(os.getpid(), 9)
  environment: {API_TOKEN: "{{ 'hush' ~ 'hush' }}"}
