import io
import time

import boto3
import botocore.config
import botocore.exceptions
import pytest
from turbod_worker.adapters.aws_roles import AssumedRoles

CONFIG = """
[profile keys]
role_arn = arn:aws:iam::123456789012:role/work
source_profile = source
[profile source]
aws_access_key_id = dummy
aws_secret_access_key = dummy
[profile web]
role_arn = arn:aws:iam::123456789012:role/work
web_identity_token_file = {home}/token
"""
ANSWER = """<{0}Response><{0}Result><Credentials><AccessKeyId>KEY{1}</AccessKeyId>
<SecretAccessKey>dummy</SecretAccessKey><SessionToken>session{1}</SessionToken>
<Expiration>{2}</Expiration></Credentials></{0}Result></{0}Response>"""


class Account:
    def __init__(self, serve):
        self.sessions, self.refused, self.seen = 0, set(), []
        self.url, self.roles = serve(self.answer), AssumedRoles()

    def answer(self, handler, body):
        token = handler.headers.get("X-Amz-Security-Token")
        if token is not None:
            self.seen.append(f"{token} {body.decode()}")
        if token in self.refused:
            return 403, "<Error><Code>AccessDenied</Code></Error>"
        if not body.startswith(b"Action="):
            return 200, ""
        self.sessions += 1
        expiry = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() + 3600))
        return 200, ANSWER.format(body.decode()[7:].split("&")[0], self.sessions, expiry)

    def task(self, profile="keys"):
        self.roles.after_call()
        session = boto3.Session(profile_name=profile, region_name="us-east-1")
        return session.client("s3", config=botocore.config.Config(signature_version="s3v4"))

    def put(self, profile="keys"):
        self.task(profile).put_object(Bucket="notes", Key="a", Body=io.BytesIO(b"text"))


@pytest.fixture
def account(reported, serve, tmp_path, monkeypatch):
    account = Account(serve)
    (tmp_path / "config").write_text(CONFIG.format(home=tmp_path))
    monkeypatch.setenv("AWS_CONFIG_FILE", f"{tmp_path}/config")
    monkeypatch.setenv("AWS_ENDPOINT_URL", account.url)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    yield account
    assert "degraded" not in reported()


def test_refused_upload_is_sent_again_whole(account):
    account.put()
    account.refused.add("session1")
    account.put()
    account.put()
    assert account.seen == ["session1 text"] * 2 + ["session2 text"] * 2


def test_denial_of_new_credentials_is_the_tasks_result(account):
    account.refused |= {"session1", "session2"}
    for sessions, requests in ((1, 1), (2, 3)):
        with pytest.raises(botocore.exceptions.ClientError, match="AccessDenied"):
            account.put()
        assert (account.sessions, len(account.seen)) == (sessions, requests)


def test_web_identity_follows_its_token_file(account, tmp_path):
    for token in ("alice", "alice", "bobby"):
        (tmp_path / "token").write_text(token)
        account.put("web")
    assert account.seen == ["session1 text", "session1 text", "session2 text"]


def test_presigned_url_lasts_as_long_as_it_would_cold(account):
    account.put()
    for lasting, key in ((600, "KEY1"), (3600, "KEY2")):
        where = {"Bucket": "notes", "Key": "a"}
        assert key in account.task().generate_presigned_url("get_object", where, lasting)
