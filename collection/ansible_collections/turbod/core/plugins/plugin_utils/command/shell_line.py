"""Reads the shell commands that Ansible builds. Whatever a shell might expand is not recognised."""

from __future__ import annotations

import re
import shlex
from typing import NamedTuple, Tuple

Result = Tuple[int, bytes, bytes]  # exit status, stdout, stderr

# Older releases end every command with this.
SLEEP = " && sleep 0"

_SHELL = re.compile(r"(/[\w./-]*/(?:ba|da|a)?sh) -c ", re.ASCII)
_WORD = re.compile(r"""((?:[\w@%+=:,./-]|'[^'\0]*'|"'")+)(?: +|\Z)""", re.ASCII)
_QUOTED = re.compile("'([^']*)'|\"(')\"")
_SETTING = re.compile(r"\b(TURBO_(?:MODE|STRICT))=(\w+)", re.ASCII)
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=", re.ASCII)


def _unquote(word: str) -> str:
    return _QUOTED.sub(lambda part: part[1] or part[2] or "", word) if "'" in word else word


class ShellLine(NamedTuple):
    """`SHELL -c 'SCRIPT TAIL'`, the outside of every command."""

    shell: str
    script: str
    tail: str  # SLEEP or nothing

    @classmethod
    def parse(cls, text: str) -> ShellLine | None:
        head = _SHELL.match(text)
        if not head:
            return None
        quoted = text[head.end() :]
        script = quoted[1:-1].replace("'\"'\"'", "'") if quoted.startswith("'") else quoted
        if shlex.quote(script) != quoted:
            return None
        tail = SLEEP if script.endswith(SLEEP) else ""
        return cls(head[1], script[: len(script) - len(tail)], tail)

    def running(self, script: str) -> str:
        """Returns the same line around another script."""
        return f"{self.shell} -c {shlex.quote(script + self.tail)}"


class Command(NamedTuple):
    """`NAME=value… PROGRAM ARGUMENT…`"""

    variables: dict[str, str]
    argv: list[str]

    @classmethod
    def parse(cls, script: str) -> Command | None:
        command = cls({}, [])
        script, position = script.lstrip(" "), 0
        while position < len(script):
            word = _WORD.match(script, position)
            if not word:
                return None
            if not command.argv and _ASSIGNMENT.match(word[1]):
                name, _, value = word[1].partition("=")
                command.variables[name] = _unquote(value)
            else:
                command.argv.append(_unquote(word[1]))
            position = word.end()
        return command if command.argv else None


def inside_become(text: str, marker: str) -> str:
    """Returns the script that a become plugin wrapped, or "".

    Every such plugin quotes `echo MARKER ; SCRIPT`, once or several times.
    """
    opening = f"echo {marker} ; "
    if text.startswith(opening):
        return text[len(opening) :]
    try:
        words = [word for word in shlex.split(text) if marker in word]
    except ValueError:
        return ""
    return inside_become(words[0], marker) if len(words) == 1 and words[0] != text else ""


def guess_settings(text: str) -> dict[str, str]:
    """Finds a task's TURBO_MODE and TURBO_STRICT in a command that cannot be read to the letter."""
    return dict(_SETTING.findall(text))
