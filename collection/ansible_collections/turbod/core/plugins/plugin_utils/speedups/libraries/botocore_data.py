"""Works out, in the controller, what botocore derives from its own files for every new session.

Importing botocore is only half of an AWS lookup's time. Sessions, clients and credentials are
still made by each task. Nothing is shared with a session that can see models of the user's own.
"""

from __future__ import annotations

import functools
import os
import platform
from typing import Any, Callable, Tuple

# A loader's directories that exist, one of its methods, and the argument.
Question = Tuple[Tuple[str, ...], str, str]

_METHODS = ("list_available_services", "load_data_with_path")
_MAX_ANSWERS = 64


class BotocoreData:
    def __init__(self, find_module: Callable[[str], Any]) -> None:
        """Patches a botocore that the controller has imported for its tasks."""
        self._loaders = find_module("botocore.loaders")
        packages = [find_module(name) for name in ("botocore", "boto3") if find_module(name)]
        self._packaged = tuple(os.path.dirname(package.__file__) + os.sep for package in packages)
        self._real = {name: getattr(self._loaders.Loader, name) for name in _METHODS}
        self._answers: dict[Question, Any] = {}
        self.unanswered: list[Question] = []  # in a task's fork
        for name in _METHODS:
            setattr(self._loaders.Loader, name, self._answering(name))
        _prepare_handlers(find_module("botocore.hooks"), find_module("botocore.handlers"))
        platform.python_version()  # for the user agent; the first call is slow

    def _answering(self, method: str) -> Any:
        real = self._real[method]

        @functools.wraps(real)
        def answer(loader: Any, *arguments: Any, **options: Any) -> Any:
            paths = tuple(filter(os.path.isdir, loader.search_paths))
            given = [*arguments, *options.values()]
            if (
                type(loader) is not self._loaders.Loader
                or type(loader.file_loader) is not self._loaders.JSONFileLoader
                or not all(path.startswith(self._packaged) for path in paths)
                or list(map(type, given)) != [str]
            ):
                return real(loader, *arguments, **options)
            question = paths, method, given[0]
            if question in self._answers:
                return self._answers[question]
            found = real(loader, *arguments, **options)
            if question not in self.unanswered:
                self.unanswered.append(question)
            return found

        return answer

    def answer(self, questions: list[Question]) -> None:
        for question in questions:
            if question not in self._answers and len(self._answers) < _MAX_ANSWERS:
                paths, method, argument = question
                loader = self._loaders.Loader(list(paths), include_default_search_paths=False)
                self._answers[question] = self._real[method](loader, argument)


def _prepare_handlers(hooks: Any, handlers: Any) -> None:
    """Each session inspects the signatures of the same hundred handlers, and renames their events."""
    accepts_kwargs, start = hooks.accepts_kwargs, hooks.EventAliaser.__init__
    builtin = list(handlers.BUILTIN_HANDLERS)
    accepting = {id(spec[1]): spec[1] for spec in builtin if accepts_kwargs(spec[1])}
    aliaser, standard = hooks.EventAliaser(None), dict(hooks.EVENT_ALIASES)
    names = {spec[0]: aliaser._alias_event_name(spec[0]) for spec in builtin}

    @functools.wraps(start)
    def start_with_names(self: Any, *arguments: Any, **options: Any) -> None:
        start(self, *arguments, **options)
        if self._event_aliases == standard:
            self._alias_name_cache.update(names)

    if aliaser._alias_name_cache == names and aliaser._event_aliases == standard:
        hooks.EventAliaser.__init__ = start_with_names
    hooks.accepts_kwargs = lambda handler: id(handler) in accepting or accepts_kwargs(handler)
