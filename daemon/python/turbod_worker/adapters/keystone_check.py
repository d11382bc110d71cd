"""Asks Keystone whether a kept token is still what a new login would give.

That it is valid is not enough. A service behind keystonemiddleware remembers for some minutes the
roles, scope and catalog that it first saw with a token, so only a new token makes it see a change.
"""

from __future__ import annotations

import datetime
import sys
from typing import Any

from .. import events


class _Unconfirmed(Exception):
    pass


def is_as_new(plugin: Any, session: Any, kept: Any) -> bool:
    root = plugin.auth_url.rstrip("/")
    root = root if root.endswith("v3") else root + "/v3"
    headers = {"X-Auth-Token": kept.auth_token, "X-Subject-Token": kept.auth_token}

    def ask(path: str, name: str) -> Any:
        response = session.get(
            f"{root}/{path}",
            headers={"Accept": "application/json", **headers},
            authenticated=False,
            raise_exc=False,
            log=False,
        )
        if response.status_code == 403:
            events.degraded("token_not_kept", f"Keystone does not let a token read its own {name}")
        if response.status_code != 200:
            raise _Unconfirmed
        return response.json()[name]

    issued = kept._data["token"]
    library: Any = sys.modules["keystoneauth1"]
    try:
        current = ask("auth/tokens" if plugin.include_catalog else "auth/tokens?nocatalog", "token")
        if _unordered(current) != _unordered(issued):
            return False
        # A validation takes names from a cache, which outlasts a rename. The task asks by name.
        user = ask(f"users/{kept.user_id}", "user")
        if user["name"] != kept.username or not _may_log_in(user):
            return False
        if plugin.project_name:
            return bool(ask(f"projects/{kept.project_id}", "project")["name"] == kept.project_name)
        scoped = plugin.has_scope_parameters or "application_credential" in issued
        return bool(scoped or plugin.unscoped or user.get("default_project_id") == kept.project_id)
    except (_Unconfirmed, library.exceptions.ClientException, ValueError, KeyError):
        return False  # the login that follows reports what is wrong


def _may_log_in(user: Any) -> bool:
    """Neither an expired password nor a new rule for several factors revokes a token."""
    options = user.get("options") or {}
    if options.get("multi_factor_auth_rules") and options.get("multi_factor_auth_enabled", True):
        events.degraded("token_not_kept", "the Keystone user has rules for several factors")
        return False
    now = datetime.datetime.now(datetime.timezone.utc).strftime("%Y-%m-%dT%H:%M:%S")
    return now < (user.get("password_expires_at") or "9999")


def _unordered(value: Any) -> Any:
    """Keystone lists roles and endpoints in no fixed order."""
    if isinstance(value, dict):
        return {name: _unordered(value[name]) for name in sorted(value)}
    if isinstance(value, list):
        return sorted(map(_unordered, value), key=repr)
    return value
