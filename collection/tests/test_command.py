import os
import pwd
import random
import shlex
import subprocess
import tempfile
import unittest

from plugin_utils.command import chores, classify, shell_line


def shell(script):
    return subprocess.run(["/bin/sh", "-c", script], capture_output=True, text=True).stdout


def perform(script):
    chore = chores.parse(script)
    return chore and chores.perform(chore)


class Classify(unittest.TestCase):
    PATH = "/t/AnsiballZ_ping.py"
    PAYLOAD = b"#!/py\n_ANSIBALLZ_WRAPPER = True\n"

    def kind(self, script, shell="/bin/sh", stdin=None, sudoable=True):
        text = f"{shell} -c {shlex.quote(script)}"
        work = classify.classify(text, stdin, sudoable, "MARK", {self.PATH: self.PAYLOAD}.get)
        return getattr(work, "code", type(work).__name__)

    def test_each_command_has_one_kind(self):
        become = "sudo -u a /bin/sh -c " + shlex.quote(f"echo MARK ; A=b /py {self.PATH}")
        for want, script, options in (
            ("ModuleCall", f"/py {self.PATH} && sleep 0", {}),
            ("ModuleCall", "A=b /py", {"stdin": self.PAYLOAD}),
            ("ModuleCall", become, {}),
            ("ModuleCall", f"/py /t/async_wrapper.py j1 10 {self.PATH} _", {}),
            ("unusual_command", become, {"shell": "/bin/zsh"}),
            ("unusual_command", "A=$B /py", {"stdin": self.PAYLOAD}),
            ("interpreter_arguments", f"/py -B {self.PATH}", {}),
            ("Chore", f"chmod u+x /t/ {self.PATH}", {"sudoable": False}),
            ("NoneType", f"setfacl -m u:a:r-x /t/ {self.PATH}", {"sudoable": False}),
            ("NoneType", f"cat {self.PATH}", {}),
            ("NoneType", "/py /t/AnsiballZ_old_style.py /t/args", {}),
            ("NoneType", "/py", {"stdin": b"print(1)"}),
            ("NoneType", "echo ~", {}),
        ):
            self.assertEqual(self.kind(script, **options), want, script)


class Commands(unittest.TestCase):
    def test_quoted_words_survive(self):
        dice = random.Random(1)
        for _ in range(500):
            a, b = ("".join(dice.choices("a =\n$'\"\\`é~;&", k=dice.randrange(9))) for _ in "ab")
            script = f"A={shlex.quote(a)} /p {shlex.quote(b)}"
            tail = dice.choice(["", shell_line.SLEEP])
            line = shell_line.ShellLine.parse("/bin/sh -c " + shlex.quote(script + tail))
            self.assertEqual(line, ("/bin/sh", script, tail))
            self.assertEqual(shell_line.Command.parse(script), ({"A": a}, ["/p", b]))

    def test_what_a_shell_would_expand_is_not_recognised(self):
        for script in ("A=$B /p", "~/p", "/p *", "/p; /q", "/p > f", 'A="b" /p', "A=b", "/p\n/q"):
            self.assertIsNone(shell_line.Command.parse(script), script)
        for text in ("/bin/fish -c /p", "/bin/sh -c 'a' 'b'", "/bin/sh -c a b"):
            self.assertIsNone(shell_line.ShellLine.parse(text), text)

    def test_become_is_opened(self):
        def su(script):
            return "su  u -c " + shlex.quote("/bin/sh -c " + shlex.quote(f"echo MARK ; {script}"))

        self.assertEqual(shell_line.inside_become(su("A='b c' /p"), "MARK"), "A='b c' /p")


class Chores(unittest.TestCase):
    def test_answers_are_the_shell_s(self):
        find = "command -v 'python3'; command -v 'python0'; command -v '/usr/bin/python3'; "
        for script in (
            "echo ~",
            "echo ~" + pwd.getpwuid(os.getuid()).pw_name,
            f"echo FOUND; {find}echo ENDFOUND",
            f"echo PLATFORM; uname; echo FOUND; {find}echo ENDFOUND",
        ):
            self.assertEqual(perform(script), shell(script), script)

    def test_a_task_directory_comes_and_goes(self):
        with tempfile.TemporaryDirectory() as top:
            name = "ansible-tmp-1.5-2-3"
            path = f"{top}/a/b/{name}"
            make = (
                f'( umask 77 && mkdir -p "` echo {top}/a/b `"&& mkdir "` echo {path} `"'
                f' && echo {name}="` echo {path} `" )'
            )
            self.assertEqual(perform(make), f"{name}={path}\n")
            self.assertEqual(shell(f"stat -c %a {top}/a {path}"), "700\n700\n")
            self.assertIsNone(perform(make))
            shell(f"umask 22; touch {path}/f {top}/kept; ln -s {top} {path}/link")
            self.assertEqual(perform(f"chmod u+x {path}/ {path}/f"), "")
            self.assertEqual(shell(f"stat -c %a {path}/f"), "744\n")
            self.assertEqual(perform(f"rm -f -r {path}/ > /dev/null 2>&1"), "")
            self.assertIsNone(perform(f"rm -f -r {top} > /dev/null 2>&1"))
            self.assertEqual(shell(f"cd {top}; find . | sort"), ".\n./a\n./a/b\n./kept\n")
