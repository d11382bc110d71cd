- name: R6 respawn
  acme.demo.probe:
    value: "{{ other_python }}"
    code: |
      if not respawn.has_respawned():
          respawn.respawn_module(module.params["value"])
      assert sys.executable == module.params["value"]
      result.update(version=list(sys.version_info[:2]), word=helper.word)
