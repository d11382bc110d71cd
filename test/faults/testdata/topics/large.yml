- name: large - more than a pipe holds, in and out
  acme.demo.probe:
    value: "{{ 'x' * size }}"
    code: |
      assert len(module.params["value"]) == {{ size }}
      sys.stderr.write("e" * 100000)
      result.update(value=module.params["value"].upper())
  register: big
  failed_when: big.value != "X" * size
  vars: {volatile: [value]} # Too big to normalise; the line above compares it.
