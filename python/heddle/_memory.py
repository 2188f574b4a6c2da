"""Remembers what was used most recently."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Generic, TypeVar

Item = TypeVar("Item")

_REMEMBERED = 256


@dataclass(slots=True)
class _Entry(Generic[Item]):
    item: Item
    last_use: int = 0


class Memory(Generic[Item]):
    """A hit hashes its key only once, since every call of `apply` or of a fused function waits for it."""

    def __init__(self) -> None:
        self._entries: dict[Hashable, _Entry[Item]] = {}
        self._uses = 0

    def get(self, key: Hashable, make: Callable[..., Item], *arguments: object) -> Item:
        entry = self._entries.get(key)
        if entry is None:
            entry = _Entry(make(*arguments))
            by_age = sorted(self._entries.copy().items(), key=lambda pair: -pair[1].last_use)
            for stale, _ in by_age[_REMEMBERED - 1 :]:
                self._entries.pop(stale, None)
            self._entries[key] = entry
        entry.last_use = self._uses = self._uses + 1
        return entry.item
