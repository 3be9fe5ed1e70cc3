"""Reachability, for sections and for variables."""

from collections.abc import Iterable, Mapping
from typing import TypeVar

Node = TypeVar("Node")


def reachable(roots: Iterable[Node], edges: Mapping[Node, set[Node]]) -> set[Node]:
    found = set(roots)
    pending = list(found)
    while pending:
        new = edges.get(pending.pop(), set()) - found
        found |= new
        pending += new
    return found
