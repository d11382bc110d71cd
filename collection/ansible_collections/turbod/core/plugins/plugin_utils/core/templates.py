"""Where Ansible has Jinja compile a template, and where it looks for a filter or a test."""

from __future__ import annotations

import operator
import sys
import threading
from typing import Any, Callable

from ansible.plugins import loader
from jinja2 import defaults
from jinja2.environment import TemplateExpression

from .gate import RELEASE, Feature, has, module, uses

TAGGED = RELEASE >= (2, 19)  # the rewrite of templating, with tags and lazy containers
_BITS = "ansible._internal._templating._jinja_bits" if TAGGED else "ansible.template"
_LOADER = "ansible.plugins.loader:Jinja2Loader"
COMPILER = Feature(
    "keeping compiled templates",
    has(f"{_BITS}:AnsibleEnvironment"),
    has(f"{_BITS}:JinjaPluginIntercept"),
    has(f"{_BITS}:AnsibleEnvironment._debuggable_template_source", since=19),
    has(f"{_BITS}:_TemplateCompileContext.escape_backslashes", since=19),
    has(f"{_BITS}:_TemplateCompileContext.current", since=19),
    has(f"{_BITS}:_TemplateConfig.allow_embedded_templates", since=19),
)
SEARCH = Feature(
    "sparing the search for Jinja's own filters",
    has(f"{_LOADER}._ensure_non_collection_wrappers", "self", since=19),
    uses(f"{_LOADER}.get_with_context", "_cached_non_collection_wrappers", since=19),
)

# All that Jinja's lexer, parser and code generator read of an environment, but for its plugins.
_SETTINGS = """
    block_start_string block_end_string variable_start_string variable_end_string
    comment_start_string comment_end_string line_statement_prefix line_comment_prefix
    trim_blocks lstrip_blocks newline_sequence keep_trailing_newline optimized sandboxed
"""
_settings = operator.attrgetter(*_SETTINGS.split())
_parts = operator.attrgetter("__class__", "finalize", "undefined", "code_generator_class")
_OWN = ("ansible.template", "ansible._internal._templating.", "jinja2.")

# Gets a key for all that a compilation depends on but its lookups, the environment, and a function
# that compiles. It returns the code.
Compile = Callable[[str, Any, Callable[[], Any]], Any]


def _key(bits: Any, env: Any, source: Any, *more: object) -> str:
    """Returns "" for a compilation that must be left alone."""
    if not isinstance(source, str) or env.extensions or env.autoescape or env.is_async:
        return ""
    parts = (*_parts(env), type(env.filters), type(env.tests))
    if _is_deep() or not all(
        str(getattr(part, "__module__", "")).startswith(_OWN) for part in parts
    ):
        return ""
    if TAGGED:
        if env._debuggable_template_source:
            return ""
        context = bits._TemplateCompileContext.current(optional=True)
        more += (
            context and context.escape_backslashes,
            bits._TemplateConfig.allow_embedded_templates,
        )
        more += (env.intercepted_binops, env.intercepted_unops)
    # By name, since some releases make a new finalize for each environment.
    names = [(part.__module__, getattr(part, "__qualname__", part)) for part in parts]
    return "".join((repr((names, _settings(env), more)), source))


def _is_deep() -> bool:
    """A recursive template must run out of stack where it does in stock, which is in the compiler."""
    try:
        return bool(sys._getframe(sys.getrecursionlimit() // 3))
    except ValueError:
        return False


def wrap_compiler(
    compile_kept: Compile, look_up: Callable[[Any, Callable[[], Any], str], Any]
) -> None:
    """`look_up` stands in for a compilation's lookups. It gets the filters or tests, and a name."""
    bits = module(_BITS)
    kind, plugins = bits.AnsibleEnvironment, bits.JinjaPluginIntercept
    real_compile, real_expression, real_get = kind.compile, kind.compile_expression, plugins.get
    latest = threading.local()

    def compile(env: Any, source: Any, *args: Any, **kwargs: Any) -> Any:
        key = _key(bits, env, source, args, kwargs)
        if key:
            return compile_kept(key, env, lambda: real_compile(env, source, *args, **kwargs))
        latest.code = real_compile(env, source, *args, **kwargs)
        return latest.code

    def compile_expression(env: Any, source: Any, undefined_to_none: bool = True) -> Any:
        def to_code() -> Any:
            real_expression(env, source, undefined_to_none)  # It parses, and then calls compile.
            return latest.code

        key = _key(bits, env, source, "expression")
        if not key:
            return real_expression(env, source, undefined_to_none)
        code = compile_kept(key, env, to_code)
        template = env.template_class.from_code(env, code, env.make_globals(None))
        return TemplateExpression(template, undefined_to_none)

    kind.compile, kind.compile_expression = compile, compile_expression
    plugins.get = lambda self, key, default=None: look_up(
        self, lambda: real_get(self, key, default), key
    )


def wrap_search(search: Callable[[tuple[str, str], Callable[[], Any]], Any]) -> None:
    """`search` stands in for the last place where Ansible looks before it takes Jinja's own plugin.

    That place is ansible.builtin, whose files are core's, and which redirects none of Jinja's names.
    """
    loader.filter_loader.get = _searcher(loader.filter_loader, defaults.DEFAULT_FILTERS, search)
    loader.test_loader.get = _searcher(loader.test_loader, defaults.DEFAULT_TESTS, search)


def _searcher(kind: Any, of_jinja: Any, search: Callable[..., Any]) -> Callable[..., Any]:
    names = {prefix + name for name in of_jinja for prefix in ("", "ansible.builtin.")}
    real = kind.get

    def get(name: Any, *args: Any, **kwargs: Any) -> Any:
        if isinstance(name, str) and name in names and not args and not kwargs:
            kind._ensure_non_collection_wrappers()
            if name not in kind._cached_non_collection_wrappers:
                return search((kind.type, "".join(name)), lambda: real(name))
        return real(name, *args, **kwargs)

    return get
