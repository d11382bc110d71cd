- name: arguments - awkward arguments
  acme.demo.probe:
    alias: {none: null, off: false, zero: 0, empty: "", nested: [{a: null}], text: "'single' \"double\" \\n \\\\ é 日本 🎉 \t %s"}
    flag: false
    code: |
      value = module.params["value"]
      assert value["none"] is None and value["nested"] == [{"a": None}] and module.params["flag"] is False
      assert value["text"] == "'single' \"double\" \\n \\\\ é 日本 🎉 \t %s" and not module.check_mode
      result.update(value=value)
- name: arguments - check and diff
  acme.demo.probe:
    code: |
      assert module.check_mode and module._diff and module.params["flag"] is True
      result.update(changed=True, diff=dict(before="a\n", after="é\n"))
  check_mode: true
  diff: true
