"""Runs queries that do not depend on each other side by side.

ClickHouse plans a query on one core, and for a page that is most of the time.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

A = TypeVar("A")
B = TypeVar("B")


def together(one: Callable[[], A], other: Callable[[], B]) -> tuple[A, B]:
    with ThreadPoolExecutor(1) as pool:
        later = pool.submit(other)
        return one(), later.result()
