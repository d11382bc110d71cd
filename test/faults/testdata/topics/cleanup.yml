- name: cleanup - leave files to clean up
  acme.demo.probe:
    code: |
      import atexit
      with open(module.tmpdir + "/file", "w"), open("tmpdir", "w") as note:
          note.write(module.tmpdir)
      atexit.register(os.system, "echo hook >>data/hooks")
- name: cleanup - they are gone
  acme.demo.probe:
    code: |
      with open("tmpdir") as note, open("data/hooks") as hooks:
          assert not os.path.exists(note.read()) and hooks.read() == "hook\n"
      assert os.listdir(module.tmpdir) in ([], ["AnsiballZ_probe.py"])
