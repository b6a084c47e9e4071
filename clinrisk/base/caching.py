"""A cached property for values that take long to compute."""

import functools
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any, TypeVar

T = TypeVar("T")


def cached_property(compute: Callable[[Any], T]) -> functools.cached_property[T]:
    """As in Python 3.12 and later, with no lock.

    In Python 3.11, all instances share one lock for each property. One patient's explanation would
    then hold up every other patient's, on the pages and in the API.
    """
    cached = functools.cached_property(compute)
    vars(cached)["lock"] = nullcontext()
    return cached
