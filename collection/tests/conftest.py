"""The hook's unit tests. test/run runs them on the oldest and the newest ansible-core."""

import pathlib
import sys

ROOT = pathlib.Path(__file__).parents[2]
sys.path.insert(0, str(ROOT / "collection/ansible_collections/turbod/core/plugins"))
sys.path.insert(0, str(ROOT / "daemon/python"))
