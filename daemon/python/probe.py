"""What an interpreter script is given to run, so that the daemon can see which Python it starts, and how.

Any Python must be able to run this file. It says who it is, and stays until the call is over.
"""

import os
import struct

SOCKET_FD = 3

text = ('{"pid": %d}' % os.getpid()).encode()  # noqa: UP031
os.write(SOCKET_FD, struct.pack(">II", len(text), 0) + text)
os.read(SOCKET_FD, 1)
os._exit(0)
