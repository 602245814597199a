"""Leases in memory. The store's lock guards them."""

import time

from ..base import Lease


class LeaseTable:
    def __init__(self) -> None:
        self._held: dict[str, tuple[Lease, float]] = {}

    def grant(self, lease: Lease, ttl: float) -> None:
        self._held[lease.key] = (lease, time.monotonic() + ttl)

    def has(self, key: str) -> bool:
        """Whether a lease on this key is unreleased, even if it has expired."""
        return key in self._held

    def current(self, key: str) -> Lease | None:
        """The lease on this key, unless it has expired."""
        lease, expires = self._held.get(key, (None, 0.0))
        return lease if expires > time.monotonic() else None

    def alive(self, lease: Lease | None) -> bool:
        return lease is not None and self.current(lease.key) == lease

    def holds(self, lease: Lease | None) -> bool:
        """An expired lease is still held until another holder takes its key."""
        return lease is not None and self._held.get(lease.key, (None,))[0] == lease

    def release(self, lease: Lease | None) -> None:
        if lease and self.holds(lease):
            del self._held[lease.key]
