"""Which files decide the identity of a kubeconfig exec plugin's token."""

from __future__ import annotations

import importlib
import os
from typing import Any, Callable, Mapping, NamedTuple, Sequence


class Files(NamedTuple):
    """Paths of files and folders, which need not exist."""

    inputs: list[str]  # the plugin reads them
    caches: list[str]  # it writes them too
    unwatched: str = ""  # where else the identity may come from; it is logged


class Command(NamedTuple):
    args: Sequence[str]
    env: Mapping[str, str]
    cwd: str

    def path(self, name: str) -> str:
        if name.startswith("~/") and self.env.get("HOME"):
            name = self.env["HOME"] + name[1:]
        return os.path.join(self.cwd, os.path.expanduser(name))

    def located(self, variable: str, default: str) -> str:
        return self.path(self.env.get(variable) or default)

    def options(self, *names: str) -> list[str]:
        """Return the values given as --name VALUE or --name=VALUE."""
        words = [part for arg in self.args[1:] for part in _split_option(arg)]
        return [value for name, value in zip(words, words[1:]) if name in names]

    def named_files(self, *prefixes: str) -> list[str]:
        """Return the files that arguments name, or variables that begin with one of prefixes."""
        words = [_split_option(arg)[-1] for arg in self.args[1:]]
        words += [value for name, value in self.env.items() if name.startswith(prefixes)]
        return [path for path in map(self.path, words) if os.path.isfile(path)]


def files_of(command: Command) -> Files:
    name = os.path.basename(command.args[0])
    if name == "kubectl" and list(command.args[1:2]) == ["oidc-login"]:
        name = "kubelogin"  # as krew installs it
    if name in _KNOWN:
        return _KNOWN[name](command)
    # It may be a script around a known one.
    known = [describe(command) for describe in (_aws, _gke, _kubelogin)]
    paths = [path for files in known for path in files.inputs + files.caches]
    return Files([], paths, "a program that turbod does not know")


def _split_option(arg: str) -> list[str]:
    return arg.split("=", 1) if arg.startswith("-") else [arg]


def _read_ini(path: str) -> dict[str, dict[str, str]]:
    configparser: Any = importlib.import_module("configparser")
    parser = configparser.RawConfigParser(strict=False)
    try:
        if os.path.isfile(path):
            parser.read(path)
    except (configparser.Error, UnicodeError):
        pass  # the plugin reports it, if it minds
    return {name: dict(parser[name]) for name in parser.sections()}


def _aws(command: Command) -> Files:
    """The order of sources is that of create_credential_resolver in botocore's credentials.py."""
    env = command.env
    shared = [
        command.located("AWS_CONFIG_FILE", "~/.aws/config"),
        command.located("AWS_SHARED_CREDENTIALS_FILE", "~/.aws/credentials"),
    ]
    older = ["~/.aws/cli/alias", "/etc/boto.cfg", "~/.boto"]
    caches = [command.path(f"~/.aws/{name}/cache") for name in ("cli", "sso", "login")]
    caches.append(
        command.located(
            "AWS_IAM_AUTHENTICATOR_CACHE_FILE",
            "~/.kube/cache/aws-iam-authenticator/credentials.yaml",
        )
    )
    inputs = [*shared, *map(command.path, older), *command.named_files("AWS_", "BOTO_")]

    chosen = command.options("--profile")
    by_variable = [env[name] for name in ("AWS_PROFILE", "AWS_DEFAULT_PROFILE") if env.get(name)]
    settings = _aws_profiles(shared, chosen or by_variable or ["default"])
    inputs += [command.path(value) for name, value in settings if name == "web_identity_token_file"]
    names = {name for name, _ in settings}
    if "credential_process" in names:
        return Files(inputs, caches, "a credential_process")
    on_disk = names & {
        *("aws_access_key_id", "web_identity_token_file"),
        *("sso_session", "sso_start_url", "login_session"),
    }
    sources = {value for name, value in settings if name == "credential_source"}
    in_env = env.get("AWS_ACCESS_KEY_ID") or env.get("AWS_WEB_IDENTITY_TOKEN_FILE")
    in_env_counts = not chosen or "Environment" in sources  # --profile hides the variables
    has_metadata = env.get("AWS_EC2_METADATA_DISABLED", "").lower() != "true" or any(
        name.startswith("AWS_CONTAINER_CREDENTIALS_") for name in env
    )
    if sources - {"Environment"} or (has_metadata and not (on_disk or (in_env and in_env_counts))):
        return Files(inputs, caches, "the machine's own role")
    return Files([path for path in inputs if path not in caches], caches)


def _aws_profiles(paths: list[str], names: list[str]) -> list[tuple[str, str]]:
    """Return the settings of the named profiles, and of those that they take credentials from."""
    sections = [item for path in paths for item in _read_ini(path).items()]
    settings: list[tuple[str, str]] = []
    names = list(names)
    for name in names:  # it grows
        for title, section in sections:
            if title.replace("profile ", "", 1).strip(" \"'") == name:
                settings += section.items()
                if section.get("source_profile", name) not in names:
                    names.append(section["source_profile"])
    return settings


def _gke(command: Command) -> Files:
    """The plugin asks gcloud, and caches the answer beside the kubeconfig (cloud-provider-gcp)."""
    home = command.located("CLOUDSDK_CONFIG", "~/.config/gcloud")
    names = "active_config configurations credentials.db application_default_credentials.json"
    inputs = [f"{home}/{name}" for name in names.split()]
    inputs += command.named_files("CLOUDSDK_AUTH_", "GOOGLE_")
    active = command.env.get("CLOUDSDK_ACTIVE_CONFIG_NAME") or _read_word(f"{home}/active_config")
    settings = _read_ini(f"{home}/configurations/config_{active or 'default'}")
    # Such as credential_file_override and access_token_file.
    named = [command.path(value) for value in settings.get("auth", {}).values()]
    inputs += filter(os.path.isfile, named)
    configs = [*filter(None, command.env.get("KUBECONFIG", "").split(":")), "~/.kube/config"]
    folders = [os.path.dirname(command.path(config)) for config in configs]
    caches = [f"{folder}/gke_gcloud_auth_plugin_cache" for folder in folders]
    account = command.env.get("CLOUDSDK_CORE_ACCOUNT") or settings.get("core", {}).get("account")
    on_compute_engine = _read_word(f"{home}/gce") == "True"  # gcloud's note of that
    if on_compute_engine and (not account or account.endswith(".gserviceaccount.com")):
        return Files(inputs, caches, "the machine's own service account")
    return Files(inputs, caches)


def _read_word(path: str) -> str:
    try:
        with open(path, errors="replace") as file:
            return file.read().strip()
    except OSError:
        return ""


def _kubelogin(command: Command) -> Files:
    """Two programs have this name, Azure's and int128's. Both describe these in get-token --help."""
    home = command.located("AZURE_CONFIG_DIR", "~/.azure")
    inputs = [f"{home}/{name}" for name in "azureProfile.json config clouds.config".split()]
    inputs += command.named_files("AZURE_", "AAD_", "ARM_")
    folders = ["~/.kube/cache/kubelogin", "~/.kube/cache/oidc-login"]
    folders += command.options("--cache-dir", "--token-cache-dir")
    folders += filter(None, [command.env.get("KUBECACHEDIR")])
    caches = list(map(command.path, folders))
    caches += [f"{home}/{name}.json" for name in ("msal_token_cache", "service_principal_entries")]
    methods = {*command.options("-l", "--login"), command.env.get("AAD_LOGIN_METHOD", "")}
    if methods - {"", "devicecode", "interactive", "spn", "ropc", "azurecli", "workloadidentity"}:
        return Files(inputs, caches, "a login method without files, such as a managed identity")
    if (
        set(command.options("--token-cache-storage")) - {"disk"}
        or "--force-refresh" in command.args
    ):
        return Files(inputs, caches, "a token cache that is not on disk")
    return Files(inputs, caches)


_KNOWN: dict[str, Callable[[Command], Files]] = {
    "aws": _aws,
    "aws-iam-authenticator": _aws,
    "gke-gcloud-auth-plugin": _gke,
    "kubelogin": _kubelogin,
}
