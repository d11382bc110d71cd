import http.server
import threading

import pytest
from turbod_worker import events
from turbod_worker.adapters.patches import Patches


@pytest.fixture
def reported(monkeypatch):
    """Undo the test's patches when it ends. Return a function that gives the events so far."""
    wrap = Patches.wrap

    def wrap_for_now(self, owner, name, replacement):
        monkeypatch.setattr(owner, name, getattr(owner, name))
        wrap(self, owner, name, replacement)

    monkeypatch.setattr(Patches, "wrap", wrap_for_now)
    monkeypatch.setattr(events, "_told", set())
    events.take()
    return lambda: {name: value for name, value in events.take().items() if value}


@pytest.fixture
def serve():
    """Return a function that starts an HTTP server on loopback, and gives its URL.

    Its argument takes a request's handler and body, and returns a status and a body, or None.
    """
    servers = []

    def start(answer):
        class Handler(http.server.BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"
            wbufsize = -1

            def handle_expect_100(self):
                super().handle_expect_100()
                self.wfile.flush()
                return True

            def do_GET(self):
                reply = answer(self, self.rfile.read(int(self.headers.get("Content-Length", 0))))
                if reply is not None:
                    self.send_response(reply[0])
                    self.send_header("Content-Length", str(len(reply[1])))
                    self.end_headers()
                    self.wfile.write(reply[1].encode())

            do_POST = do_PUT = do_GET

        servers.append(http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler))
        threading.Thread(target=servers[-1].serve_forever, args=(0.01,), daemon=True).start()
        return f"http://127.0.0.1:{servers[-1].server_port}"

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()
