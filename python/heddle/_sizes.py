"""A spec's size expressions, on Python's integers or on a framework's symbolic ones."""

import math
import operator
from collections.abc import Callable, Iterable, Mapping
from typing import Any

# A sum of terms. Each has a coefficient and factors, and each of those is a name or (function, a, b).
Formula = tuple[tuple[int, tuple[Any, ...]], ...]
Functions = Mapping[str, Callable[[Any, Any], Any]]

PLAIN: Functions = {
    "floor_div": lambda a, b: a // b if b != 0 else 0,
    "floor_mod": operator.mod,
    "min": min,
    "max": max,
}


def evaluate(formula: Formula, sizes: Mapping[str, Any], functions: Functions = PLAIN) -> Any:
    def value_of(factor: Any) -> Any:
        if isinstance(factor, str):
            return sizes[factor]
        function, a, b = factor
        return functions[function](evaluate(a, sizes, functions), evaluate(b, sizes, functions))

    return sum(math.prod(map(value_of, factors), start=coefficient) for coefficient, factors in formula)


def _names(factors: Iterable[Any]) -> list[str]:
    """Those within a function count twice, since no extent is linear in them."""
    names = []
    for factor in factors:
        if isinstance(factor, str):
            names.append(factor)
        else:
            names += 2 * [name for _, inner in factor[1] + factor[2] for name in _names(inner)]
    return names


def only_unknown(formula: Formula, known: Iterable[str]) -> str | None:
    """The name that an extent of this formula tells, if there is one."""
    terms = [[name for name in _names(factors) if name not in known] for _, factors in formula]
    unknown = {name for term in terms for name in term}
    return unknown.pop() if len(unknown) == 1 and all(len(term) <= 1 for term in terms) else None


def solve(formula: Formula, name: str, extent: Any, sizes: Mapping[str, Any], functions: Functions) -> Any:
    """A remainder is left for the caller to find."""
    at_0, at_1 = (evaluate(formula, {**sizes, name: value}, functions) for value in (0, 1))
    return functions["floor_div"](extent - at_0, at_1 - at_0)
