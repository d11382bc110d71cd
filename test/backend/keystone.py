"""Sets a Keystone up in the working directory, if that is still to do, and serves it on loopback."""

from __future__ import annotations

import base64
import os
import socketserver
import sys
from pathlib import Path
from typing import Any
from wsgiref import simple_server

CONFIG = """
[database]
connection = sqlite:///{here}/keystone.db
sqlite_synchronous = false
[cache]
backend = dogpile.cache.memory
[fernet_tokens]
key_repository = {here}/keys
[fernet_receipts]
key_repository = {here}/keys
[credential]
key_repository = {here}/keys
"""


class Server(socketserver.ThreadingMixIn, simple_server.WSGIServer):
    daemon_threads = True


def main(port: str, public_url: str) -> None:
    fresh = not Path("keys").exists()
    if fresh:
        Path("keystone.conf").write_text(CONFIG.format(here=Path.cwd()))
        Path("keys").mkdir(0o700)
        Path("keys/0").write_bytes(base64.urlsafe_b64encode(os.urandom(32)))

    # keystone-manage would do the same, but import everything again for each step.
    import keystone.server
    from keystone.cmd import bootstrap
    from keystone.common.sql import upgrades
    from keystone.server.flask import application, core

    keystone.server.configure(config_files=["keystone.conf"])
    if fresh:
        upgrades.offline_sync_database_to_version()
    setup = bootstrap.Bootstrapper()  # it loads the back ends
    if fresh:
        setup.admin_username = setup.project_name = setup.admin_role_name = "admin"
        setup.admin_password = os.environ["PASSWORD"]
        setup.region_id, setup.service_name, setup.public_url = "RegionOne", "keystone", public_url
        setup.bootstrap()
    app = core.setup_app_middleware(application.application_factory("public"))

    def behind_tls(environ: dict[str, Any], respond: Any) -> Any:
        environ["wsgi.url_scheme"] = "https"
        return app(environ, respond)

    simple_server.make_server("127.0.0.1", int(port), behind_tls, Server).serve_forever()


if __name__ == "__main__":
    arguments, sys.argv[1:] = sys.argv[1:], []  # Keystone parses what is left
    main(*arguments)
