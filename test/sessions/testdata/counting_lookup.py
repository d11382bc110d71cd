import asyncio
import os

from ansible.errors import AnsibleLookupError
from ansible.utils.display import Display
from ansible_collections.cloud.common.plugins.plugin_utils.turbo.lookup import TurboLookupBase

STEP = 1
loops = []


class LookupModule(TurboLookupBase):
    async def _run(self, terms, variables=None, **options):
        if terms == ["fail"]:
            raise AnsibleLookupError("told to fail")
        if terms == ["opaque"]:
            return [object()]
        Display().warning("from the lookup")
        loops.append(asyncio.get_running_loop())
        assert loops[0] is loops[-1]
        seen = {"terms": terms, "options": options, "colour": variables.get("colour")}
        return [{"count": STEP * len(loops), "pid": os.getpid(), **seen}]

    run = TurboLookupBase.run_on_daemon
