import asyncio
import atexit
import functools
import os
import sys

from ansible.module_utils.common.warnings import warn
from ansible_collections.cloud.common.plugins.module_utils.turbo import exceptions
from ansible_collections.cloud.common.plugins.module_utils.turbo.module import AnsibleTurboModule

warn("from the import")
loops = []


@functools.lru_cache(maxsize=None)
def session():
    atexit.register(loops.clear)  # must wait for the worker's end
    return []


async def main():
    module = AnsibleTurboModule({"end": {}, "data": {"type": "dict"}, "secret": {"no_log": True}})
    session().append(1)
    loops.append(asyncio.get_running_loop())
    module.warn("from " + module.params["end"])
    if module.params["end"] == "success":
        raise exceptions.EmbeddedModuleSuccess(changed=True, extra=1)
    if module.params["end"] == "failure":
        raise exceptions.EmbeddedModuleFailure("no " + module.params["secret"], extra=2)
    if module.params["end"] == "unexpected":
        raise exceptions.EmbeddedModuleUnexpectedFailure("odd")
    if module.params["end"] == "status":
        sys.exit(3)
    module.exit_json(
        count=len(session()),
        one_loop=loops == loops[:1] * len(session()),
        embedded=module.embedded_in_server,
        collection=module.collection_name,
        data=module.params["data"],
        raw=b"bytes",
        cwd=os.path.basename(os.getcwd()),
    )


if __name__ == "__main__":
    asyncio.run(main())
