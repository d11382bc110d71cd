- environment: {PYTHONPATH: "{{ playbook_dir }}/site"}
  block:
    - name: upgrade - fails for lack of a library
      acme.demo.probe:
        code: |
          if helper.sdk is None:
              os.mkdir("site/sdk")
              with open("site/sdk/__init__.py", "w") as file:
                  file.write("version = '1'")
              module.fail_json(msg="no sdk; it is installed now")
    - name: upgrade - use it, then upgrade it
      acme.demo.probe:
        code: |
          assert helper.sdk.version == "1"
          with open("site/sdk/__init__.py", "w") as file:
              file.write("version = '2.0'")
    - name: upgrade - use the upgrade
      acme.demo.probe: {code: "assert helper.sdk.version == '2.0'"}
