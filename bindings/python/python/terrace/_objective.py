"""The linear program that an objective of `feautrier-1d` works on."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

#: A constant, and the factor of each variable.
_Row: TypeAlias = tuple[int, list[tuple[int, int]]]


class Linear:
    """An affine function of a `System`'s unknowns. It adds to another or to an `int`, and multiplies by an `int`."""

    __module__ = "terrace"

    def __init__(self, system: System, terms: Mapping[int, int], constant: int = 0) -> None:
        self._system = system
        self._terms = terms
        self._constant = constant

    def __add__(self, other: Linear | int) -> Linear:
        other = self._system._linear(other)
        terms = dict(self._terms)
        for variable, factor in other._terms.items():
            terms[variable] = terms.get(variable, 0) + factor
        return Linear(self._system, terms, self._constant + other._constant)

    def __mul__(self, factor: int) -> Linear:
        factor = operator.index(factor)
        terms = {variable: own * factor for variable, own in self._terms.items()}
        return Linear(self._system, terms, self._constant * factor)

    __radd__ = __add__
    __rmul__ = __mul__

    def __neg__(self) -> Linear:
        return self * -1

    def __sub__(self, other: Linear | int) -> Linear:
        return self + -other

    def __rsub__(self, other: int) -> Linear:
        return -self + other

    def __repr__(self) -> str:
        terms = [f"{factor} {self._system._names[variable]}" for variable, factor in self._terms.items() if factor]
        return f"<Linear {' + '.join([*terms, str(self._constant)])}>"


@dataclass(frozen=True)
class Time:
    """The unknown coefficients of a statement's time, which may be negative."""

    constant: Linear
    #: One for each of the system's parameters.
    parameters: tuple[Linear, ...]
    #: One for each loop around the statement, the outermost first.
    iterators: tuple[Linear, ...]


@dataclass
class _Demands:
    unknowns: list[str] = field(default_factory=list)
    nonnegative: list[_Row] = field(default_factory=list)
    time_bounds: list[tuple[int, list[_Row]]] = field(default_factory=list)
    delay_bounds: list[tuple[int, list[_Row]]] = field(default_factory=list)
    costs: list[_Row] = field(default_factory=list)


class System:
    """All one-dimensional times that are nowhere negative and put each sink at least one step after its source.

    An objective is given one. A bound is a constant, followed by any coefficients of the `parameters`.
    """

    __module__ = "terrace"

    def __init__(
        self, parameters: Sequence[str], statements: Sequence[tuple[str, list[str]]], edges: Sequence[tuple[int, int]]
    ) -> None:
        self._names: list[str] = []
        self._demands = _Demands()
        #: The names of the problem's parameters.
        self.parameters = tuple(parameters)
        #: The time of each statement, by name.
        self.times: Mapping[str, Time] = {name: self._time(name, iterators) for name, iterators in statements}
        #: The source and sink of each edge, in the order of `Region.edges`.
        self.edges = tuple((statements[source][0], statements[sink][0]) for source, sink in edges)

    def unknown(self, name: str = "x") -> Linear:
        """Adds an unknown that is not negative."""
        self._demands.unknowns.append(name)
        return self._variable(name)

    def require_nonnegative(self, value: Linear | int) -> None:
        """Requires `value >= 0`."""
        self._demands.nonnegative.append(self._row(value))

    def require_zero(self, value: Linear | int) -> None:
        """Requires `value == 0`."""
        self._demands.nonnegative += [self._row(value), self._row(-value)]

    def bound_time(self, statement: str, *bound: Linear | int) -> None:
        """Requires that no instance of `statement` runs later than `bound`."""
        if statement not in self.times:
            raise KeyError(statement)
        self._demands.time_bounds.append((list(self.times).index(statement), self._bound(bound)))

    def bound_delay(self, edge: int, *bound: Linear | int) -> None:
        """Requires that no delay along `edges[edge]` is more than `bound`."""
        self._demands.delay_bounds.append((range(len(self.edges))[edge], self._bound(bound)))

    def _variable(self, name: str) -> Linear:
        self._names.append(name)
        return Linear(self, {len(self._names) - 1: 1})

    def _time(self, statement: str, iterators: Sequence[str]) -> Time:
        constant, *rest = (self._variable(f"{statement}.{name}") for name in ("constant", *self.parameters, *iterators))
        return Time(constant, tuple(rest[: len(self.parameters)]), tuple(rest[len(self.parameters) :]))

    def _linear(self, value: Linear | int) -> Linear:
        if not isinstance(value, Linear):
            return Linear(self, {}, operator.index(value))
        if value._system is not self:
            raise ValueError("this is an unknown of another system")
        return value

    def _row(self, value: Linear | int) -> _Row:
        value = self._linear(value)
        return value._constant, list(value._terms.items())

    def _bound(self, bound: Sequence[Linear | int]) -> list[_Row]:
        if not 1 <= len(bound) <= 1 + len(self.parameters):
            raise ValueError(f"a bound is a constant and at most {len(self.parameters)} coefficients")
        return [self._row(part) for part in bound]

    def _finish(self, costs: Linear | int | Iterable[Linear | int] | None) -> _Demands:
        if costs is None:
            raise TypeError("an objective returns what to minimise")
        self._demands.costs = [self._row(cost) for cost in (costs if isinstance(costs, Iterable) else [costs])]
        return self._demands


Objective: TypeAlias = Callable[[System], Linear | int | Iterable[Linear | int]]
