"""Keeps the credentials of a role that an AWS profile assumes, which botocore fetches for every client."""

from __future__ import annotations

import copy
import importlib
import os
import time
from typing import Any, Callable

from .. import events
from . import tokens
from .patches import Original, Patches

# How services say that credentials have expired or that their role is gone. "Revoke sessions" in
# IAM attaches a policy that denies older credentials everything, so a denial counts as well.
_REFUSALS = frozenset(
    """
    ExpiredToken ExpiredTokenException RequestExpired TokenRefreshRequired InvalidToken
    InvalidClientTokenId InvalidAccessKeyId UnrecognizedClientException AuthFailure
    AccessDenied AccessDeniedException UnauthorizedOperation 400
    """.split()  # the answer to a HEAD has no body, so botocore gives its status as its code
)

# A write to one of these can change who may assume a role, or the tags that its sessions get.
_GOVERNING = ("iam", "organizations")
_READS = ("Get", "List", "Describe", "Simulate")


class _Loan:
    """Kept credentials that this call has been given."""

    def __init__(self, key: object, expiry: float, fetch: Callable[[], Any]) -> None:
        self.key, self.expiry, self.fetch = key, expiry, fetch
        self.doubted = False
        self.renewed: Any = None


class AssumedRoles:
    """The key holds the source's own credentials, which each task resolves as it would cold.

    So a change of identity is seen wherever it comes from. A request that is refused while kept
    credentials are in use has changed nothing, and is sent once more with new ones.
    """

    def __init__(self) -> None:
        self._patches = Patches("the credentials of assumed roles")
        self._tokens = tokens.Tokens()
        self._loans: dict[str, _Loan] = {}  # by session token
        self._fetched: set[str] = set()  # by this call, and so beyond doubt
        self._governed = False  # this call has written to a governing service
        with self._patches.guard():
            botocore: Any = importlib.import_module("botocore")
            credentials, wrap = botocore.credentials, self._patches.wrap
            wrap(credentials.AssumeRoleCredentialFetcher, "_get_credentials", self._by_keys)
            by_token = credentials.AssumeRoleWithWebIdentityCredentialFetcher
            wrap(by_token, "_get_credentials", self._by_web_identity)
            wrap(credentials.RefreshableCredentials, "get_frozen_credentials", self._sign_with)
            wrap(botocore.endpoint.Endpoint, "make_request", self._make_request)
            wrap(botocore.signers.RequestSigner, "generate_presigned_url", self._presign)

    def after_call(self) -> None:
        self._loans.clear()
        self._fetched.clear()
        if self._governed:
            self._governed = False
            self.forget()

    def forget(self) -> None:
        self._tokens.clear()

    def _by_keys(self, original: Original, fetcher: Any) -> Any:
        source = fetcher._source_credentials
        return self._assume(original, fetcher, lambda: original.step(source.get_frozen_credentials))

    def _by_web_identity(self, original: Original, fetcher: Any) -> Any:
        load = fetcher._web_identity_token_loader
        return self._assume(original, fetcher, lambda: original.step(load))

    def _assume(self, original: Original, fetcher: Any, source: Callable[[], Any]) -> Any:
        request = dict(fetcher._assume_kwargs)
        if tokens.setting() is False or "SerialNumber" in request:  # MFA asks for a code each time
            events.login_made()
            return original()
        if fetcher._using_default_session_name:
            del request["RoleSessionName"]  # made from the time
        # With keys of its own, this client looks for no credentials. It sends nothing.
        sts = original.step(
            fetcher._client_creator, "sts", aws_access_key_id="-", aws_secret_access_key="-"
        )
        place = sts.meta.endpoint_url, sts.meta.region_name, os.environ.get("AWS_CA_BUNDLE")
        key = repr((source(), sorted(request.items()), place))

        def fetch() -> Any:
            trusted = [loan for loan in self._loans.values() if not loan.doubted]
            try:
                response = original()
            except Exception:
                if not any(loan.doubted for loan in trusted):
                    raise
                response = original()  # the source is a kept role too, and was refused
            events.login_made()
            self._fetched.add(response["Credentials"]["SessionToken"])
            self._tokens.keep(key, copy.deepcopy(response), _expiry(response))
            return response

        response = self._tokens.get(key)
        if response is None:
            return fetch()
        token = response["Credentials"]["SessionToken"]
        if token not in self._fetched and token not in self._loans:
            self._loans[token] = _Loan(key, _expiry(response), fetch)
            events.login_reused()
        return copy.deepcopy(response)

    def _doubt(self, before: float = float("inf")) -> bool:
        """Have the loans that expire before a time renewed at their next use. Report if any were."""
        loans = [loan for loan in self._loans.values() if not loan.doubted and loan.expiry < before]
        for loan in loans:
            loan.doubted = True
            self._tokens.forget(loan.key)
        return bool(loans)

    def _sign_with(self, original: Original, _credentials: Any) -> Any:
        frozen = original()
        loan = self._loans.get(frozen.token)
        if loan is None or not loan.doubted:
            return frozen
        if loan.renewed is None:
            loan.renewed = original.step(loan.fetch)["Credentials"]  # fails as it would cold
        return frozen._replace(
            access_key=loan.renewed["AccessKeyId"],
            secret_key=loan.renewed["SecretAccessKey"],
            token=loan.renewed["SessionToken"],
        )

    def _make_request(self, original: Original, _endpoint: Any, model: Any, request: Any) -> Any:
        if model.service_model.service_name in _GOVERNING and not model.name.startswith(_READS):
            self._governed = True
        # A loan may be made while the request is signed, or be doubted by another thread's.
        doubted = sum(loan.doubted for loan in list(self._loans.values()))
        http, parsed = outcome = original()
        if len(self._loans) == doubted or http.status_code < 400:
            return outcome
        if (
            http.status_code not in (401, 403)
            and parsed.get("Error", {}).get("Code") not in _REFUSALS
        ):
            return outcome
        self._doubt()
        body = request["body"]
        if not isinstance(body, (bytes, bytearray, str, dict, type(None))):
            body.seek(0)  # as botocore's own retries do (reset_stream in awsrequest.py)
        return original()

    def _presign(self, original: Original, *args: Any, **kwargs: Any) -> Any:
        """A presigned URL stops working when the credentials that signed it expire."""
        url = original()
        lasts = args[3] if len(args) > 3 else kwargs.get("expires_in", 3600)
        return original() if self._loans and self._doubt(time.time() + float(lasts)) else url


def _expiry(response: Any) -> float:
    return float(response["Credentials"]["Expiration"].timestamp())
