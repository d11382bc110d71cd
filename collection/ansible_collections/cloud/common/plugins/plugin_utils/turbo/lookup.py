"""TurboLookupBase: runs a lookup's _run in its collection's turbod daemon."""

from __future__ import annotations

import contextlib
import json
import os
import shutil
import subprocess
import sys
from collections.abc import Mapping
from typing import Any

from ansible import constants
from ansible.errors import AnsibleLookupError
from ansible.plugins.lookup import LookupBase
from ansible.utils.collection_loader import AnsibleCollectionConfig
from ansible.utils.display import Display

from . import _payload, _runner

_TTL = "ANSIBLE_TURBO_LOOKUP_TTL"


class TurboLookupBase(LookupBase):
    """A subclass defines _run, plain or async, and sets run = TurboLookupBase.run_on_daemon."""

    def run_on_daemon(self, terms: Any, variables: Any = None, **kwargs: Any) -> Any:
        client, request = _find_client(), self._request(terms, variables or {}, kwargs)
        if client is None or request is None:
            return _runner.run(self, terms, variables, kwargs)
        plugin = type(self).__module__
        try:
            done = subprocess.run(
                [client],
                input=_payload.build(plugin, self._original_path, request),
                env=_environment(variables or {}),
                capture_output=True,
                check=False,
            )
        except OSError as error:
            raise AnsibleLookupError(f"cannot run {client}: {error.strerror}") from None
        answer = _answer(done)
        for warning in answer.get("warnings", ()):
            Display().warning(warning)
        if "values" not in answer:
            raise AnsibleLookupError(answer["msg"])
        return answer["values"]

    def _request(self, terms: Any, variables: Any, kwargs: Any) -> dict[str, Any] | None:
        """Return None for a lookup that is in no collection, or whose arguments JSON cannot carry."""
        parts = type(self).__module__.split(".")
        if parts[0] != "ansible_collections" or parts[3:5] != ["plugins", "lookup"]:
            return None
        try:
            terms, kwargs = _runner.plain(terms, decrypt=True), _runner.plain(kwargs, decrypt=True)
        except _runner.NotJSON:
            return None
        return {
            "name": ".".join(parts[1:3] + parts[5:]),
            "terms": terms,
            "options": kwargs,
            "variables": _portable(variables),
            "basedir": self._loader.get_basedir() if self._loader else os.getcwd(),
        }


def _find_client() -> str | None:
    """Return None if the lookup is to run in this process."""
    mode = os.environ.get("TURBO_MODE", "").strip().lower()
    if mode in ("off", "false") or _runner.PATHS in os.environ:
        return None
    return (
        os.environ.get("TURBO_CLIENT", "").strip()
        or shutil.which("turbo-client", path=os.path.dirname(sys.executable))
        or shutil.which("turbo-client")
    )


def _portable(variables: Mapping[str, Any]) -> dict[str, Any]:
    """Return the variables that have a JSON form. To read hostvars would template every host's."""
    kept: dict[str, Any] = {}
    for name in variables.keys() - {"hostvars"}:
        with contextlib.suppress(_runner.NotJSON):
            value = variables[name]
            nested = name == "vars" and isinstance(value, Mapping)
            kept[name] = _portable(value) if nested else _runner.plain(value)
    return kept


def _environment(variables: Mapping[str, Any]) -> dict[str, str]:
    # Workers are chosen by environment, so these also keep a lookup away from the workers of
    # modules, and from those of a controller that has other collections or settings.
    environment = {**os.environ, "TURBO_PYTHON": sys.executable}
    environment[_runner.PATHS] = json.dumps(list(AnsibleCollectionConfig.collection_paths))
    helper = sys.modules.get("turbod_controller.client.helper")
    if helper:  # turbod's hook is loaded, so the run counts this call and holds its daemon
        environment["TURBO_RUN_NAME"] = helper.run_name()
    if constants.CONFIG_FILE:
        environment["ANSIBLE_CONFIG"] = constants.CONFIG_FILE
    layers = variables.get("environment") or []  # the play's, the blocks' and the task's
    for layer in layers if isinstance(layers, list) else [layers]:
        if isinstance(layer, Mapping) and _TTL not in os.environ:
            ttl = str(layer.get(_TTL, ""))
            if ttl and "{" not in ttl:  # not yet templated
                environment[_TTL] = ttl
    return environment


def _answer(done: subprocess.CompletedProcess[bytes]) -> dict[str, Any]:
    """Return the last line of output: the runner's answer, or turbo-client's own failure."""
    with contextlib.suppress(ValueError):
        answer = json.loads(done.stdout.rstrip().rpartition(b"\n")[2])
        if isinstance(answer, dict) and answer.keys() & {"values", "msg"}:
            return answer
    complaint = done.stderr.decode(errors="replace").strip()
    return {"msg": f"the lookup ended with status {done.returncode} and no answer: {complaint}"}
