"""The parts of the hook that need no Ansible. Arguments: the checkout's directory."""

import io
import json
import os
import pwd
import random
import shlex
import socket
import subprocess
import sys
import tempfile
import threading
import unittest
from unittest import mock

ROOT = sys.argv.pop(1)
sys.path.insert(0, os.path.join(ROOT, "collection/ansible_collections/turbod/core/plugins"))
sys.path.insert(0, os.path.join(ROOT, "daemon/python"))

from plugin_utils import (  # noqa: E402
    chores,
    classify,
    commands,
    direct,
    errors,
    payloads,
    rundir,
    settings,
    wire,
)
from plugin_utils.coldstart import store, upcoming  # noqa: E402
from turbod_worker import bytecode  # noqa: E402


def shell(script):
    return subprocess.run(["/bin/sh", "-c", script], capture_output=True, text=True).stdout


def perform(script):
    chore = chores.parse(script)
    return chore and chores.perform(chore)


class Vectors(unittest.TestCase):
    with open(os.path.join(ROOT, "protocol/testdata/vectors.json"), encoding="utf-8") as file:
        vectors = json.load(file)

    def test_constants(self):
        for name, value in self.vectors["constants"].items():
            self.assertEqual(getattr(wire, name), value, name)

    def test_frames(self):
        for vector in self.vectors["frames"]:
            name, body, data = vector["name"], vector["body"], vector["data"].encode()
            frame = bytes.fromhex(vector["frame"])
            if name == "CALL":
                build, python, cwd = (body[key].encode() for key in ("build", "python", "cwd"))
                env = [entry.encode() for entry in body["env"]]
                run = body.get("run", "").encode()
                compiled = body.get("compiled", "").encode()
                head = wire.call(build, python, env, cwd, run, len(data), compiled=compiled)
                self.assertEqual(head + data, frame)
            elif name == "NOTE":
                self.assertEqual(wire.note(body), frame)
            elif name == "SIGNAL":
                self.assertEqual(wire.signal(body["number"]), frame)
            elif name in ("COMMIT", "DETACH"):
                self.assertEqual(wire.frame(getattr(wire, name)), frame)
            else:
                kind, packed, got = wire.read(io.BytesIO(frame))
                self.assertEqual((kind, got), (getattr(wire, name), data))
                self.assertEqual(wire.fields(packed) if packed else None, body)
                for size in range(len(frame)):
                    self.assertRaises(EOFError, wire.read, io.BytesIO(frame[:size]))

    def test_settings(self):
        for vector in self.vectors["settings"]:
            with mock.patch.dict(os.environ, {vector["name"]: vector["value"]}, clear=True):
                try:
                    settings.check_run()
                    read = [*settings.Settings.of({}), settings.is_yes("TURBO_SSH")]
                except settings.Invalid as error:
                    read = str(error)
            self.assertEqual(read, vector["read"], vector)

    def test_directories(self):
        wanted = dict(self.vectors["directories"])
        for name, owner in (("default 1", 1234), ("default 2", 0)):
            info = mock.Mock(st_uid=owner, st_mode=0o40700)
            with mock.patch.multiple(os, geteuid=lambda: 1234, stat=lambda _, info=info: info):
                self.assertEqual(rundir.locate("", "/usr"), wanted.pop(name))
        self.assertEqual({setting: rundir.locate(setting, "/usr") for setting in wanted}, wanted)
        for collection, name in self.vectors["sockets"].items():
            self.assertEqual(rundir.socket_name(collection), name)

    def test_payloads(self):
        for vector in self.vectors["payloads"]:
            script = b"#" * vector["padding"] + vector["text"].encode()
            names = list(payloads.names_of(script)) if payloads.is_payload(script) else None
            self.assertEqual(names, vector["names"], vector)

    def test_upcoming(self):
        for wrapper in (
            b"\nmodule_fqn='a.b',\nzip_data='QQ==',",
            b'\n runpy.run_module(mod_name=\'a.b\')\n ZIPDATA = """QQ=="""',
        ):
            line = payloads.as_upcoming(wrapper).decode()
            self.assertEqual(line, self.vectors["upcoming"] + "a.b QQ==\n")


class Cache(unittest.TestCase):
    def test_a_worker_and_the_controller_read_each_other_s_entries(self):
        with tempfile.TemporaryDirectory() as top:
            kept = store.Store(top, top + "/run")
            lent = kept.lend(store.COMPILED)
            bytecode._write(lent, "theirs", b"one")
            kept.write(store.COMPILED, "ours", b"two")
            self.assertEqual(kept.read(store.COMPILED, "theirs"), b"one")
            self.assertEqual(bytecode._read(lent, "ours"), b"two")

    def test_each_host_takes_each_whole_line_once(self):
        with tempfile.TemporaryDirectory() as top:
            plays = [upcoming.Upcoming(store.Store("", top)) for _ in "12"]
            lines = [b"%d\n" % number for number in range(4)]
            for line in [*lines, lines[0], b"half written"]:
                plays[0].add(0, "a.b", repr(line), line)
            for host in (b"1", b"2"):
                taken = [plays[0].take(0, "a.b", host) for _ in "123"]
                self.assertEqual(taken, [lines[:3], lines[3:], []])
            for play, place, collection in ((1, 0, "a.b"), (0, 1, "a.b"), (0, 0, "a.c")):
                self.assertEqual(plays[play].take(place, collection, b"3"), [])


class Direct(unittest.TestCase):
    @mock.patch.multiple(direct, _MAX_ATTEMPTS=1, _start_daemon=mock.Mock())
    def call(self, answer, mode=0o700):
        """Calls a daemon that answers with these bytes, and returns what it was sent too."""
        kinds = []

        def serve():
            with listener.accept()[0] as peer, peer.makefile("rb") as stream:
                try:
                    kinds.append(wire.read(stream)[0])
                    peer.sendall(answer)
                    peer.shutdown(socket.SHUT_WR)
                    kinds.append(wire.read(stream)[0])
                except (EOFError, OSError):
                    pass

        with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX) as listener:
            listener.bind(folder + "/ansible.builtin.sock")
            listener.listen()
            os.chmod(folder, mode)
            server = threading.Thread(target=serve, daemon=True)
            server.start()
            try:
                outcome = direct.call(direct.Request(folder, "/p", {}, "/", b"payload"), list)
            except (errors.Cold, errors.Failure) as error:
                outcome = error
            with socket.socket(socket.AF_UNIX) as release:
                release.connect(listener.getsockname())
            server.join()
        return outcome, kinds

    def test_nothing_is_committed_without_an_offer(self):
        for answer, code in {
            b"": "daemon_leaving",
            wire.frame(wire.WAIT): "daemon_leaving",
            wire.frame(wire.DECLINE, b"\x81\xa4code\xa1c"): "c",
            wire.frame(wire.DECLINE, b"\x81\xa6reason\xa1r"): "other",
            b"HTTP/1.1 400 Bad": "other_build",
        }.items():
            outcome, kinds = self.call(answer)
            self.assertEqual((outcome.code, kinds), (code, [wire.CALL]))

    def test_a_committed_call_is_not_handed_back(self):
        outcome, kinds = self.call(wire.frame(wire.WAIT) + wire.frame(wire.OFFER))
        self.assertEqual(kinds, [wire.CALL, wire.COMMIT])
        self.assertIsInstance(outcome, errors.Failure)
        self.assertIn("the outcome is unknown", str(outcome))

    def test_a_cancelled_call_is_not_handed_back(self):
        outcome, kinds = self.call(wire.frame(wire.EXIT, b"\x81\xa5error\xa2no"))
        self.assertEqual(
            (type(outcome), str(outcome), kinds), (errors.Failure, "cancelled: no", [wire.CALL])
        )

    def test_a_directory_that_others_can_write_gets_nothing(self):
        outcome, kinds = self.call(wire.frame(wire.OFFER), mode=0o770)
        self.assertEqual((type(outcome), kinds), (errors.Cold, []))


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
            tail = dice.choice(["", commands.SLEEP])
            line = commands.ShellLine.parse("/bin/sh -c " + shlex.quote(script + tail))
            self.assertEqual(line, ("/bin/sh", script, tail))
            self.assertEqual(commands.Command.parse(script), ({"A": a}, ["/p", b]))

    def test_what_a_shell_would_expand_is_not_recognised(self):
        for script in ("A=$B /p", "~/p", "/p *", "/p; /q", "/p > f", 'A="b" /p', "A=b", "/p\n/q"):
            self.assertIsNone(commands.Command.parse(script), script)
        for text in ("/bin/fish -c /p", "/bin/sh -c 'a' 'b'", "/bin/sh -c a b"):
            self.assertIsNone(commands.ShellLine.parse(text), text)

    def test_become_is_opened_and_closed_again(self):
        def su(script):
            return "su  u -c " + shlex.quote("/bin/sh -c " + shlex.quote(f"echo MARK ; {script}"))

        script, wrap = commands.inside_become(su("A='b c' /p"), "MARK")
        self.assertEqual((script, wrap("'x y'")), ("A='b c' /p", su("'x y'")))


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


unittest.main()
