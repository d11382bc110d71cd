"""The parts of the connection plugin that need no Ansible. Arguments: the checkout's directory."""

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

ROOT = sys.argv.pop(1)
sys.path.insert(0, os.path.join(ROOT, "collection/ansible_collections/turbod/core/plugins"))

from plugin_utils import chores, commands, direct, wire  # noqa: E402


def shell(script):
    return subprocess.run(["/bin/sh", "-c", script], capture_output=True, text=True).stdout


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
                self.assertEqual(wire.call(build, python, env, cwd, len(data)) + data, frame)
            elif name == "SIGNAL":
                self.assertEqual(wire.signal(body["number"]), frame)
            elif name == "COMMIT":
                self.assertEqual(wire.frame(wire.COMMIT), frame)
            else:
                kind, packed, got = wire.read(io.BytesIO(frame))
                self.assertEqual((kind, got), (getattr(wire, name), data))
                self.assertEqual(wire.fields(packed) if packed else None, body)
                for size in range(len(frame)):
                    self.assertRaises(wire.ProtocolError, wire.read, io.BytesIO(frame[:size]))


class Direct(unittest.TestCase):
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
                except (wire.ProtocolError, OSError):
                    pass

        with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX) as listener:
            listener.bind(folder + "/ansible.builtin.sock")
            listener.listen()
            os.chmod(folder, mode)
            server = threading.Thread(target=serve)
            server.start()
            outcome = direct.call(folder, "", "/p", [], "/", b"payload")
            with socket.socket(socket.AF_UNIX) as release:
                release.connect(listener.getsockname())
            server.join()
        return outcome, kinds

    def test_nothing_is_committed_without_an_offer(self):
        for answer in (b"", wire.frame(wire.WAIT), wire.frame(wire.DECLINE), b"HTTP/1.1 400 Bad"):
            self.assertEqual(self.call(answer), (None, [wire.CALL]))

    def test_a_committed_call_is_not_handed_back(self):
        outcome, kinds = self.call(wire.frame(wire.WAIT) + wire.frame(wire.OFFER))
        self.assertEqual(kinds, [wire.CALL, wire.COMMIT])
        self.assertIn("the outcome is unknown", outcome.error)

    def test_a_cancelled_call_is_not_handed_back(self):
        outcome, kinds = self.call(wire.frame(wire.EXIT, b"\x81\xa5error\xa2no"))
        self.assertEqual((outcome.error, kinds), ("cancelled: no", [wire.CALL]))

    def test_a_directory_that_others_can_write_gets_nothing(self):
        self.assertEqual(self.call(wire.frame(wire.OFFER), mode=0o770), (None, []))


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
            self.assertEqual(chores.perform(script), shell(script), script)

    def test_a_task_directory_comes_and_goes(self):
        with tempfile.TemporaryDirectory() as top:
            name = "ansible-tmp-1.5-2-3"
            path = f"{top}/a/b/{name}"
            make = (
                f'( umask 77 && mkdir -p "` echo {top}/a/b `"&& mkdir "` echo {path} `"'
                f' && echo {name}="` echo {path} `" )'
            )
            self.assertEqual(chores.perform(make), f"{name}={path}\n")
            self.assertEqual(shell(f"stat -c %a {top}/a {path}"), "700\n700\n")
            self.assertIsNone(chores.perform(make))
            shell(f"umask 22; touch {path}/f {top}/kept; ln -s {top} {path}/link")
            self.assertEqual(chores.perform(f"chmod u+x {path}/ {path}/f"), "")
            self.assertEqual(shell(f"stat -c %a {path}/f"), "744\n")
            self.assertEqual(chores.perform(f"rm -f -r {path}/ > /dev/null 2>&1"), "")
            self.assertIsNone(chores.perform(f"rm -f -r {top} > /dev/null 2>&1"))
            self.assertEqual(shell(f"cd {top}; find . | sort"), ".\n./a\n./a/b\n./kept\n")


unittest.main()
