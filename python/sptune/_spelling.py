"""Suggestions for mistyped keywords, which Python itself makes only from 3.13 on."""

import functools
import inspect
from collections.abc import Callable, Iterable, Sequence
from typing import Any, ParamSpec, TypeVar

from sptune import _core

Result = TypeVar("Result")
Arguments = ParamSpec("Arguments")


def check_keywords(
    function: Callable[..., Any], given: Iterable[str], others: Sequence[str] = ()
) -> None:
    """Raises if a keyword is close to one of the function's, or of `others`, without being one."""
    parameters = inspect.signature(function).parameters.values()
    names = [p.name for p in parameters if p.kind in (p.KEYWORD_ONLY, p.POSITIONAL_OR_KEYWORD)]
    names += others
    if not others and any(p.kind == p.VAR_KEYWORD for p in parameters):
        return
    for name in given:
        if name not in names and (remedy := _core.suggestion(name, names)):
            raise TypeError(f"{function.__qualname__}() has no keyword {name!r}{remedy}") from None


def suggesting(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    @functools.wraps(function)
    def wrapper(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        try:
            return function(*args, **kwargs)
        except TypeError:
            check_keywords(function, kwargs)
            raise

    return wrapper
