import tempfile
import unittest

from plugin_utils.speedups import store
from turbod_worker.call import bytecode


class Cache(unittest.TestCase):
    def test_a_worker_and_the_controller_read_each_other_s_entries(self):
        with tempfile.TemporaryDirectory() as top:
            kept = store.Store(top, top + "/run")
            lent = kept.lend(store.COMPILED)
            bytecode._write(lent, "theirs", b"one")
            kept.write(store.COMPILED, "ours", b"two")
            self.assertEqual(kept.read(store.COMPILED, "theirs"), b"one")
            self.assertEqual(bytecode._read(lent, "ours"), b"two")
