import pytest
import urllib3
from turbod_worker.adapters import connections


class Server:
    """Notes each request that it acts on, with the number of its connection."""

    def __init__(self):
        self.seen, self.handlers, self.forgotten = [], [], {}

    def __call__(self, handler, body):
        if handler in self.forgotten:
            handler.close_connection = self.forgotten[handler] == "closed"
            return None
        if handler not in self.handlers:
            self.handlers.append(handler)
        self.seen.append(f"{handler.command} {self.handlers.index(handler)}")
        return 200, "ok"


@pytest.fixture
def server():
    return Server()


@pytest.fixture
def task(reported, serve, server):
    url, kept = serve(server), connections.Urllib3Connections()
    kept.install()

    def run(*methods, **settings):
        manager = urllib3.PoolManager(retries=False, **settings)
        assert all(manager.request(method, url).data == b"ok" for method in methods)
        kept.collect()

    return run


def test_kept_connection_is_tried_only_with_a_read(task, server):
    task("POST")
    task("GET", "POST")
    task("POST", "GET")
    assert server.seen == ["POST 0", "GET 0", "POST 0", "POST 1", "GET 1"]


def test_other_settings_get_another_connection(task, server):
    task("GET")
    task("GET", source_address=("127.0.0.1", 0))
    task("GET")
    assert server.seen == ["GET 0", "GET 1", "GET 0"]


def test_long_idle_connection_is_not_tried(task, server, monkeypatch):
    task("GET")
    monkeypatch.setattr(connections, "IDLE_TIMEOUT", -1)
    task("GET")
    assert server.seen == ["GET 0", "GET 1"]


@pytest.mark.parametrize(("how", "last"), [("closed", "GET 1"), ("silent", "GET 2")])
def test_read_on_a_forgotten_connection_is_repeated(task, server, reported, monkeypatch, how, last):
    if how == "silent":
        monkeypatch.setattr(connections, "ANSWER_TIMEOUT", 0.05)
    task("GET")
    server.forgotten[server.handlers[0]] = how
    task("GET", "POST")
    task("GET")
    assert server.seen == ["GET 0", "GET 1", "POST 1", last]
    assert ("degraded" in reported()) == (how == "silent")
