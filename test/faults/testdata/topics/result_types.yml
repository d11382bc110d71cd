- name: result_types - bytes, a set and a datetime
  acme.demo.probe:
    code: |
      import datetime
      result.update(raw=b"caf\xc3\xa9", set={7}, when=datetime.datetime(2001, 2, 3, 4, 5, 6))
- name: result_types - fails with an object that has no JSON form
  acme.demo.probe: {code: "result.update(odd=int)"}
