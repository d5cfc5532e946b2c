"""What a module can name beside what is built in."""

import inspect
import os
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

from terrace import _core
from terrace._objective import Objective, System

StrPath: TypeAlias = str | os.PathLike[str]
Option: TypeAlias = bool | int | float | str
_PassT = TypeVar("_PassT", bound=Callable[..., object])
_ObjectiveT = TypeVar("_ObjectiveT", bound=Objective)


def read_file(path: StrPath) -> tuple[str, str]:
    """The name and text of a file."""
    name = str(Path(path))
    return name, _core.decode(name, Path(path).read_bytes())


def _file_or_text(path: StrPath | None, text: str | None) -> tuple[str, str]:
    if path is not None and text is None:
        return read_file(path)
    if path is None and text is not None:
        return "<string>", text
    raise TypeError("give either a path or a text")


@dataclass(frozen=True)
class _Pass:
    name: str
    function: Callable[..., object]
    on_module: bool
    #: Each keyword with its default.
    options: list[tuple[str, Option]]


def _options(function: Callable[..., object]) -> list[tuple[str, Option]]:
    parameters = list(inspect.signature(function).parameters.values())
    if not parameters:
        raise TypeError("a pass takes the function or module that it runs on")
    for parameter in parameters[1:]:
        if type(parameter.default) not in (bool, int, float, str) or parameter.kind is parameter.POSITIONAL_ONLY:
            raise TypeError(f"the option '{parameter.name}' needs a default that is a bool, int, float or str")
    return [(parameter.name, parameter.default) for parameter in parameters[1:]]


@dataclass(frozen=True)
class _Additions:
    dialects: tuple[tuple[str, str], ...] = ()
    rules: tuple[tuple[str, str], ...] = ()
    passes: Mapping[str, _Pass] = field(default_factory=dict)
    objectives: Mapping[str, Objective] = field(default_factory=dict)


class Context:
    """The dialects, rules, passes and objectives that modules have beside those that are built in.

    An addition holds for every module of the context, also those that exist already. A context pickles if its functions
    do. With `allow_unregistered`, ops of unknown dialects are accepted in generic form.
    """

    __module__ = "terrace"

    def __init__(self, *, allow_unregistered: bool = False) -> None:
        self._allow_unregistered = allow_unregistered
        self._environment = _core.Environment(allow_unregistered)
        self._additions = _Additions()
        self._lock = threading.Lock()

    def load_dialects(self, path: StrPath | None = None, *, text: str | None = None) -> None:
        """Adds the dialects that a file or a text defines in IRDL. Loading the same text again does nothing."""
        file = _file_or_text(path, text)
        with self._lock:
            if all(file[1] != known for _, known in self._additions.dialects):
                self._put_in_force(dialects=(*self._additions.dialects, file))

    def load_rules(self, path: StrPath | None = None, *, text: str | None = None) -> None:
        """Adds rewrite rules to those of the `egraph` pass. Loading the same text again does nothing."""
        file = _file_or_text(path, text)
        with self._lock:
            if all(file[1] != known for _, known in self._additions.rules):
                self._put_in_force(rules=(*self._additions.rules, file))

    def function_pass(self, name: str) -> Callable[[_PassT], _PassT]:
        """A decorator by which pipelines can name a pass that gets the `Op` of each function with a body.

        Its other parameters are its options, with `-` for `_`. Each needs a default, whose type is the option's. A
        pass takes the place of an earlier one of its name.
        """
        return lambda function: self._add_pass(name, function, on_module=False)

    def module_pass(self, name: str) -> Callable[[_PassT], _PassT]:
        """As `function_pass`, for a pass that gets the whole `Module`."""
        return lambda function: self._add_pass(name, function, on_module=True)

    def objective(self, name: str) -> Callable[[_ObjectiveT], _ObjectiveT]:
        """A decorator that names an objective of the scheduler `feautrier-1d`.

        The function gets a `System`, may add to it, and returns what to minimise: a `Linear`, or several in order of
        importance.
        """

        def add(function: _ObjectiveT) -> _ObjectiveT:
            with self._lock:
                self._put_in_force(objectives={**self._additions.objectives, name: function})
            return function

        return add

    def _add_pass(self, name: str, function: _PassT, *, on_module: bool) -> _PassT:
        added = _Pass(name, function, on_module, _options(function))
        with self._lock:
            self._put_in_force(passes={**self._additions.passes, name: added})
        return function

    def _put_in_force(self, **changes: Any) -> None:
        new = replace(self._additions, **changes)
        self._environment.configure(new.dialects, new.rules, list(new.passes.values()), list(new.objectives))
        self._additions = new

    def _run_pass(self, name: str, storage: _core.Storage, texts: list[str]) -> None:
        from terrace._module import Module

        chosen = self._additions.passes[name]
        options = {
            keyword: text in ("true", "1") if isinstance(default, bool) else type(default)(text)
            for (keyword, default), text in zip(chosen.options, texts, strict=True)
        }
        chosen.function(Module._of(storage, self) if chosen.on_module else storage.root(), **options)

    def _run_objective(
        self, name: str, parameters: list[str], statements: list[tuple[str, list[str]]], edges: list[tuple[int, int]]
    ) -> object:
        system = System(parameters, statements, edges)
        return system._finish(self._additions.objectives[name](system))

    def __reduce__(self) -> tuple[object, ...]:
        # The functions come second, since they may refer to modules of this context.
        added = self._additions
        functions = {"passes": added.passes, "objectives": added.objectives}
        return _restore, (self._allow_unregistered, added.dialects, added.rules), functions

    def __setstate__(self, functions: dict[str, object]) -> None:
        if any(functions.values()):
            self._put_in_force(**functions)


def _restore(allow_unregistered: bool, dialects: object, rules: object) -> Context:
    context = Context(allow_unregistered=allow_unregistered)
    if dialects or rules:
        context._put_in_force(dialects=dialects, rules=rules)
    return context
