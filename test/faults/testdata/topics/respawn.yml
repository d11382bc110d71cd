# The code has no quotes and one line, because older releases mangle escapes in a respawned module's arguments.
- name: respawn - respawn
  acme.demo.probe:
    value: "{{ other_python }}"
    code: >-
      [other] = [value for value in module.params.values() if str(value).startswith(os.sep)];
      respawn.has_respawned() or respawn.respawn_module(other);
      assert sys.executable == other;
      result.update(version=list(sys.version_info[:2]), word=helper.word)
