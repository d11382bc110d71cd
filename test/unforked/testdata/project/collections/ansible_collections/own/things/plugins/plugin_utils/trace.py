"""The state that the user's plugins keep, and a record of each call."""

import collections
import os

calls = collections.Counter()


def note(*what):
    """Returns how many such calls this process has made."""
    calls[what[0]] += 1
    is_main = os.environ.get("MAIN_PROCESS", str(os.getpid())) == str(os.getpid())
    with open("calls.log", "ab", buffering=0) as file:
        file.write(f"{what} in {'the main process' if is_main else 'a fork'}\n".encode())
    return calls[what[0]]
