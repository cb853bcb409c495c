"""Remembering a method's results."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

_Method = TypeVar("_Method", bound=Callable[..., Any])


def remembered(method: _Method) -> _Method:
    """For as long as the object lives. With `functools.cache`, it and its large arrays would live on."""

    @wraps(method)
    def recalling(self: object, *arguments: Any) -> Any:
        results = vars(self).setdefault(f"_results_of_{method.__name__}", {})
        if arguments not in results:
            results[arguments] = method(self, *arguments)
        return results[arguments]

    return cast(_Method, recalling)
