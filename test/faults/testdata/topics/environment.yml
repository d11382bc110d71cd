- name: environment - A sets everything
  acme.demo.probe:
    code: &look |
      import tempfile, time, urllib.request
      now = dict(proxies=urllib.request.getproxies(), zone=time.tzname, tmp=tempfile.gettempdir(), kubeconfig=os.environ.get("KUBECONFIG"))
      assert now == helper.at_import, (now, helper.at_import)
      result.update(now, sdk=helper.sdk and helper.sdk.version)
      assert [now["proxies"].get("https"), now["zone"][0], now["kubeconfig"], result["sdk"]] == module.params["value"], result
    value: ["http://127.0.0.1:1", AAA, a, a]
  environment:
    {https_proxy: "http://127.0.0.1:1", TZ: AAA3, TMPDIR: "{{ playbook_dir }}/a", PYTHONPATH: "{{ playbook_dir }}/a", KUBECONFIG: a}
- name: environment - B sets others
  acme.demo.probe: {code: *look, value: ["http://127.0.0.1:2", BBB, b, b]}
  environment:
    {https_proxy: "http://127.0.0.1:2", TZ: BBB5, TMPDIR: "{{ playbook_dir }}/b", PYTHONPATH: "{{ playbook_dir }}/b", KUBECONFIG: b}
- name: environment - C sets nothing
  acme.demo.probe: {code: *look, value: [null, UTC, null, null]}
