# This library's thread does its work, so a fork that lacks the thread would wait for ever.
- environment: {PYTHONPATH: "{{ playbook_dir }}/threaded"}
  name: threads - a library with a thread
  acme.demo.probe: {code: "assert helper.sdk.ask({{ item }}) == 2 * {{ item }}"}
  loop: [1, 2]
