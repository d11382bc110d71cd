"""Records what imports learn from outside the process.

    with Recorder() as record:
        import kubernetes
    record.reads       # {(VARIABLE, "KUBECONFIG"): None, (CONTENT, "/etc/..."): (...), ...}
    record.objection   # why no record could make this import safe to share; empty if none

An import may stand in for a later one while answer(read) is what the record holds, for every read.
harmless.py lists what is left out of the record, and why. state.py finds what an import leaves behind.
"""

from .reads import *  # noqa: F403
from .recording import Recorder as Recorder
