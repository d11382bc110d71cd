- name: S8 a payload with the sibling
  acme.demo.noisy: {code: "assert helper.sibling"}
- name: S8 a payload without
  acme.demo.probe: {code: "assert helper.sibling is None"}
