"""Remembers what was made most recently."""

from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

Item = TypeVar("Item")

_REMEMBERED = 256


class Memory(Generic[Item]):
    def __init__(self) -> None:
        self._items: dict[Hashable, Item] = {}

    def get(self, key: Hashable, make: Callable[..., Item], *arguments: object) -> Item:
        item = self._items.pop(key, None) or make(*arguments)
        self._items[key] = item  # A dict keeps its order, so the least recently used is first.
        if len(self._items) > _REMEMBERED:
            self._items.pop(list(self._items)[0], None)
        return item
