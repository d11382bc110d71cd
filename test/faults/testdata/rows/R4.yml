- name: R4 fails by raising
  acme.demo.probe: {code: "raise ValueError('bad é')"}
- name: R4 fails by printing and exiting 3
  acme.demo.probe: {code: "print('out'); print('err', file=sys.stderr); sys.exit(3)"}
- name: R4 fails by returning
  acme.demo.probe: {code: "result = None"}
- name: R4 exit_json inside "except Exception"
  acme.demo.probe:
    code: |
      try:
          module.exit_json(changed=True)
      except Exception as error:
          module.fail_json(msg=repr(error))
