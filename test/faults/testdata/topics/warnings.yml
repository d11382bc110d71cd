- name: warnings - at run time
  acme.demo.probe:
    code: |
      module.warn("warned at run time")
      module.deprecate("deprecated at run time", version="99.0", collection_name="acme.demo")
  register: at_run_time
- name: warnings - at import
  acme.demo.noisy:
  register: at_import
- name: warnings - quiet
  acme.demo.probe:
  register: quiet
- name: warnings - at import, again
  acme.demo.noisy:
  register: again
- name: warnings - what each showed
  assert:
    that:
      - at_run_time.warnings == ["warned at run time"] and at_run_time.deprecations | length == 1
      - at_import.warnings == ["warned at import"] and at_import.deprecations | length == 1
      - quiet.warnings is undefined and quiet.deprecations is undefined
      - again.warnings == at_import.warnings and again.deprecations | length == 1
