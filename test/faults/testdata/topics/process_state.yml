- name: process_state - A changes everything, and deletes its directory
  acme.demo.probe:
    code: |
      import locale, tempfile, time
      os.umask(0o777)
      os.environ.update(LEAK="python", TZ="ZZZ9", LANG="C")
      os.putenv("HIDDEN_LEAK", "libc")
      del os.environ["TMPDIR"]
      time.tzset()
      locale.setlocale(locale.LC_ALL, "C")
      tempfile.tempdir = "/nowhere"
      os.mkdir("doomed")
      os.chmod("doomed", 0o700)
      os.chdir("doomed")
      os.rmdir("../doomed")
- name: process_state - B is unaffected
  acme.demo.probe:
    code: |
      import locale, subprocess, tempfile, time
      result.update(
          umask=os.umask(0), cwd=os.getcwd(), locale=locale.setlocale(locale.LC_ALL), zone=time.tzname, tmp=tempfile.gettempdir(),
          environ=[os.environ.get(name) for name in ("LEAK", "TZ", "LANG", "TMPDIR")],
          child=subprocess.getoutput("echo $LEAK $HIDDEN_LEAK $LANG"))
      assert result["child"] == "C.UTF-8" and result["umask"] != 0o777, result
