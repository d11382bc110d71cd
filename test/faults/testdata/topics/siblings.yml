- name: siblings - a payload with the sibling
  acme.demo.noisy: {code: "assert helper.sibling"}
- name: siblings - a payload without
  acme.demo.probe: {code: "assert helper.sibling is None"}
