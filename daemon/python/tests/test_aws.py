import boto3
import botocore.handlers
import pytest
from turbod_worker.adapters.aws import Aws

OPERATIONS = [
    ("s3", "head_bucket", {"Bucket": "notes"}),
    ("s3", "put_object", {"Bucket": "notes", "Key": "a b", "Body": b"text"}),
    ("ec2", "describe_vpcs", {"VpcIds": ["vpc-1"]}),
    ("iam", "get_user", {"UserName": "alice"}),
    ("route53", "get_hosted_zone", {"Id": "/hostedzone/Z1"}),
]


class Unsent(Exception):
    pass


def stop(request, **_):
    raise Unsent(request.method, request.url, sorted(request.headers))


def behaviour(region):
    """Return a new session's handlers, and the requests that it would send."""
    session = boto3.Session("dummy", "dummy", region_name=region)
    trie = session.events._emitter._handlers
    seen = [
        [getattr(handler, "__name__", type(handler)) for handler in trie.prefix_search(event)]
        for event, *_ in botocore.handlers.BUILTIN_HANDLERS
    ]
    session.events.register("before-send", stop)
    for service, operation, arguments in OPERATIONS:
        client = session.client(service, endpoint_url="http://127.0.0.1:1")
        with pytest.raises(Unsent) as unsent:
            getattr(client, operation)(**arguments)
        seen.append((unsent.value.args, client.meta.region_name))
    return seen


def test_sessions_behave_as_without_the_adapter_and_share_their_models(reported):
    regions = ["us-east-1", "eu-west-1"]
    plain = [behaviour(region) for region in regions]
    Aws().before_call(None)
    assert [behaviour(region) for region in regions * 2] == plain * 2
    one, two = (boto3.Session("dummy", "dummy").client("iam", "us-east-1") for _ in range(2))
    assert one.meta.service_model is two.meta.service_model
    assert reported() == {}
