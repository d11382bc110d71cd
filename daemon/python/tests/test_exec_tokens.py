import contextlib
import json
import os
import time

import kubernetes
import pytest
import websocket
from kubernetes.stream import ws_client
from turbod_worker.adapters import tokens
from turbod_worker.adapters.kubernetes_tokens import ExecTokens

PLUGIN = """#!/bin/sh
[ -e {home}/broken ] && exit 1
echo >> {home}/runs
[ -n "$CACHE" ] && mkdir -p "${{CACHE%/*}}" && cp {home}/runs "$CACHE"
sed "s/TOKEN/token$(wc -l < {home}/runs)/" {home}/answer
"""


class Tasks:
    """Loads a kubeconfig as each task does. Each run of its plugin gives a new token."""

    def __init__(self, home, serve):
        self.home, self.refused, self.seen, self.refusal = home, set(), [], 401
        self.url, self.adapter = serve(self.answer), ExecTokens()
        self.give(lasting=3600)

    def answer(self, handler, body):
        token = handler.headers.get("authorization", "none").split()[-1]
        self.seen.append(token + body.decode())
        return self.refusal if token in self.refused else 200, token

    def give(self, lasting):
        status = {"token": "TOKEN"}
        if lasting is not None:
            expiry = time.gmtime(time.time() + lasting)
            status["expirationTimestamp"] = time.strftime("%Y-%m-%dT%H:%M:%SZ", expiry)
        self.write("answer", json.dumps({"apiVersion": "v1", "kind": "-", "status": status}))

    def write(self, name, text):
        (self.home / name).parent.mkdir(parents=True, exist_ok=True)
        (self.home / name).write_text(text.replace("~", str(self.home)))

    @contextlib.contextmanager
    def task(self, command="aws"):
        name, *args = command.split()
        if not (self.home / name).exists():
            self.write(name, PLUGIN.format(home=self.home))
            (self.home / name).chmod(0o700)
        plugin = {"apiVersion": "v1", "command": str(self.home / name), "args": args}
        config = {
            "current-context": "a",
            "contexts": [{"name": "a", "context": {"cluster": "a", "user": "a"}}],
            "clusters": [{"name": "a", "cluster": {"server": self.url}}],
            "users": [{"name": "a", "user": {"exec": plugin}}],
        }
        self.write("kubeconfig", json.dumps(config))
        loaded = kubernetes.client.Configuration()
        kubernetes.config.load_kube_config(f"{self.home}/kubeconfig", client_configuration=loaded)
        yield loaded, {"authorization": next(iter(loaded.api_key.values()))}
        self.adapter.after_call()

    def token(self, command="aws"):
        with self.task(command) as (_, headers):
            return headers["authorization"].split()[-1]

    def post(self, times):
        with self.task() as (configuration, headers):
            client = kubernetes.client.rest.RESTClientObject(configuration)
            for _ in range(times):
                client.request("POST", self.url, headers=dict(headers), body=[])


@pytest.fixture
def tasks(reported, serve, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "KUBECONFIG", "TURBO_KEEP_TOKENS"):
        monkeypatch.delenv(name, raising=False)
    return Tasks(tmp_path, serve)


@pytest.mark.parametrize(
    ("command", "file"),
    [
        ("aws", ".aws/credentials"),
        ("aws", ".aws/sso/cache/session.json"),
        ("aws --profile pod", "web-token"),
        ("aws-iam-authenticator", ".aws/config"),
        ("gke-gcloud-auth-plugin", ".config/gcloud/active_config"),
        ("gke-gcloud-auth-plugin", ".config/gcloud/configurations/config_default"),
        ("gke-gcloud-auth-plugin", ".config/gcloud/credentials.db"),
        ("gke-gcloud-auth-plugin", ".kube/gke_gcloud_auth_plugin_cache"),
        ("kubelogin get-token --login azurecli", ".azure/azureProfile.json"),
        ("kubelogin get-token -l spn --client-certificate=client.pem", "client.pem"),
        ("kubelogin get-token --cache-dir records", "records/auth.json"),
        ("kubectl oidc-login get-token", ".kube/cache/oidc-login/entry"),
    ],
)
def test_token_lasts_until_a_file_of_its_plugin_changes(tasks, command, file):
    tasks.write(".aws/config", "[profile pod]\nweb_identity_token_file=~/web-token")
    tasks.write(file, "one")
    assert tasks.token(command) == "token1"
    tasks.write(file, "one")
    assert tasks.token(command) == "token1"
    tasks.write(file, "two")
    assert [tasks.token(command), tasks.token(command)] == ["token2", "token2"]
    os.remove(file)
    assert tasks.token(command) == "token3"


def test_plugin_may_write_its_own_cache(tasks, monkeypatch):
    monkeypatch.setenv("CACHE", f"{tasks.home}/.aws/cli/cache/role.json")
    assert [tasks.token(), tasks.token()] == ["token1", "token1"]


@pytest.mark.parametrize(
    ("command", "file", "text"),
    [
        ("unknown", "nothing", ""),
        ("aws", ".aws/config", "[default]\nsource_profile=a\n[profile a]\ncredential_process=b"),
        ("aws", ".aws/config", "[default]\ncredential_source=Ec2InstanceMetadata"),
        ("gke-gcloud-auth-plugin", ".config/gcloud/gce", "True"),
        ("kubelogin get-token --login msi", "nothing", ""),
        ("kubelogin get-token --token-cache-storage=keyring", "nothing", ""),
    ],
)
def test_identity_that_cannot_be_watched_is_kept_only_on_request(
    tasks, reported, monkeypatch, command, file, text
):
    tasks.write(file, text)
    assert [tasks.token(command), tasks.token(command)] == ["token1", "token2"]
    assert [event["code"] for event in reported()["degraded"]] == ["token_not_kept"]
    monkeypatch.setenv("TURBO_KEEP_TOKENS", " Yes")
    assert [tasks.token(command), tasks.token(command)] == ["token3", "token3"]


def test_token_without_an_expiry_is_not_kept(tasks):
    tasks.give(lasting=None)
    assert [tasks.token(), tasks.token()] == ["token1", "token2"]


@pytest.mark.parametrize(("lasting", "kept_for"), [(3600, 3300), (200, 100)])
def test_token_is_renewed_before_it_expires(tasks, monkeypatch, lasting, kept_for):
    tasks.give(lasting)
    assert tasks.token() == "token1"
    now = time.time()
    for later, token in ((kept_for - 30, "token1"), (kept_for + 1, "token2")):
        monkeypatch.setattr(tokens.time, "time", lambda later=later: now + later)
        assert tasks.token() == token


@pytest.mark.parametrize("status", [401, 403])
def test_refused_request_is_sent_once_more_with_a_new_token(tasks, reported, status):
    tasks.refusal = status
    tasks.post(1)
    tasks.refused.add("token1")
    tasks.post(2)
    tasks.post(1)
    assert tasks.seen == ["token1[]", "token1[]", "token2[]", "token2[]", "token2[]"]
    assert reported() == {"logins": 2, "logins_reused": 2}


def test_plugin_that_fails_to_renew_leaves_the_task_without_a_token(tasks, caplog):
    tasks.post(1)
    tasks.refused.add("token1")
    tasks.write("broken", "")
    tasks.post(1)
    assert tasks.seen == ["token1[]", "token1[]", "none[]"]
    assert "exec: process returned 1" in caplog.text


def test_refused_websocket_is_opened_again_with_a_new_token(tasks):
    tasks.token()
    tasks.refused.add("token1")
    with tasks.task() as (configuration, headers):
        with pytest.raises(websocket.WebSocketBadStatusException, match="200"):
            ws_client.create_websocket(configuration, tasks.url.replace("http", "ws"), headers)
    assert tasks.seen == ["token1", "token2"]
