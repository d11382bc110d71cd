- name: endings - fails by raising
  acme.demo.probe: {code: "raise ValueError('bad é')"}
- name: endings - fails by printing and exiting 3
  acme.demo.probe: {code: "print('out'); print('err', file=sys.stderr); sys.exit(3)"}
- name: endings - fails by returning
  acme.demo.probe: {code: "result = None"}
- name: endings - exit_json inside "except Exception"
  acme.demo.probe:
    code: |
      try:
          module.exit_json(changed=True)
      except Exception as error:
          module.fail_json(msg=repr(error))
