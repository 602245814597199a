"""Choosing what a full memory store evicts, and remembering the ids of what it evicted."""

import hashlib
import struct
from collections import OrderedDict
from collections.abc import Hashable
from dataclasses import dataclass, field
from itertools import count
from typing import Generic, TypeVar

K = TypeVar("K", bound=Hashable)

_SHARES = 100
"""An owner with under 1% of the quota loses nothing while another owner has more."""


@dataclass(slots=True)
class _Usage(Generic[K]):
    items: OrderedDict[K, int] = field(default_factory=OrderedDict)
    """The order in which they were added, oldest first."""
    bytes: int = 0


class Quota(Generic[K]):
    """Bounds a number of items and their bytes. The owner who holds the most loses its oldest."""

    def __init__(self, max_items: int, max_bytes: int) -> None:
        self._max_items, self._max_bytes = max_items, max_bytes
        self._items: OrderedDict[K, tuple[Hashable, int]] = OrderedDict()
        self._owners: dict[Hashable, _Usage[K]] = {}
        self._heavy: dict[Hashable, _Usage[K]] = {}
        self._bytes = 0
        self._clock = count()
        self._extra: K | None = None
        """The last item that found no room. It stays until the next one, so it can be read."""

    def add(self, item: K, owner: Hashable, size: int) -> list[K]:
        """Returns the items that must go."""
        self.remove(item)
        owner = (owner, size * _SHARES > self._max_bytes)  # large items crowd out each other first
        self._items[item] = (owner, size)
        usage = self._owners.get(owner) or self._owners.setdefault(owner, _Usage())
        usage.items[item] = next(self._clock)
        self._count(owner, size)
        evicted = []
        while len(self._items) > self._max_items or self._bytes > self._max_bytes:
            self.remove(victim := item if size > self._max_bytes else self._victim())
            if victim != item:
                evicted.append(victim)
                continue
            if self._extra is not None:
                evicted.append(self._extra)
            self._extra = item
        return evicted

    def remove(self, item: K) -> None:
        if item == self._extra:
            self._extra = None
        if held := self._items.pop(item, None):
            owner, size = held
            del self._owners[owner].items[item]
            self._count(owner, -size)

    def _count(self, owner: Hashable, size: int) -> None:
        usage = self._owners[owner]
        usage.bytes += size
        self._bytes += size
        if max(self._part(usage, True), self._part(usage, False)) * _SHARES > 1:
            self._heavy[owner] = usage
        else:
            self._heavy.pop(owner, None)
        if not usage.items:
            del self._owners[owner]

    def _part(self, usage: _Usage[K], of_bytes: bool) -> float:
        return usage.bytes / self._max_bytes if of_bytes else len(usage.items) / self._max_items

    def _victim(self) -> K:
        of_bytes = self._bytes > self._max_bytes
        most = max(
            (each for each in self._heavy.values() if self._part(each, of_bytes) * _SHARES > 1),
            key=lambda each: (self._part(each, of_bytes), -next(iter(each.items.values()))),
            default=None,
        )
        return next(iter(most.items if most else self._items))


class RecentIds:
    """At least the last million ids that were added, in two Bloom filters of 4 MiB each.

    When both are full, it takes fewer than one in a million other ids for one of them.
    """

    _BITS, _EACH = 2**25, 1_000_000

    def __init__(self) -> None:
        self._filters: list[bytearray] = []
        self._added = 0

    def add(self, id: str) -> None:
        if self._added % self._EACH == 0:
            self._filters = [*self._filters[-1:], bytearray(self._BITS // 8)]
        self._added += 1
        for byte, bit in self._places(id):
            self._filters[-1][byte] |= 1 << bit

    def __contains__(self, id: str) -> bool:
        return any(
            all(bits[byte] >> bit & 1 for byte, bit in self._places(id)) for bits in self._filters
        )

    def _places(self, id: str) -> list[tuple[int, int]]:
        hashed = hashlib.blake2b(id.encode(errors="surrogatepass")).digest()
        return [divmod(number % self._BITS, 8) for number in struct.unpack("16I", hashed)]
