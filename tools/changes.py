"""Keeping an app's tools in step with a source whose list changes."""

import logging
import weakref
from collections.abc import Callable, Sequence
from dataclasses import fields

from .tool import Tool

log = logging.getLogger("toolrail.sources")


class Listing:
    """The tools that a source has. One that it has withdrawn stays, and is not offered."""

    def __init__(self) -> None:
        self.first: Sequence[Tool] = ()
        self.latest: Sequence[Tool] = ()
        self.followers: weakref.WeakSet[Callable[[], None]] = weakref.WeakSet()

    def publish(self, tools: Sequence[Tool]) -> None:
        self.latest = tools
        for follow in list(self.followers):
            try:
                follow()
            except Exception as error:
                log.warning("An app keeps its tools, since the new ones do not fit: %r", error)


def up_to_date(held: Sequence[Tool]) -> list[Tool]:
    """An app's tools as their sources have them, with whatever the app itself has set."""
    tools = [_updated(tool) for tool in held]
    for listing in listings_of(held):
        # An app that picked some tools, or guarded them by hand, has not asked for any others.
        if set(listing.first) <= set(held):
            taken = {tool.name for tool in tools}
            tools += [tool for tool in listing.latest if tool.name not in taken]
    return tools


def listings_of(tools: Sequence[Tool]) -> list[Listing]:
    return list(dict.fromkeys(tool.origin[0] for tool in tools if tool.origin))


def _updated(held: Tool) -> Tool:
    if held.origin is None:
        return held
    listing, _ = held.origin
    first, latest = (
        next(tool for tool in tools if tool.origin == held.origin)
        for tools in (listing.first, listing.latest)
    )
    if held is first or latest is first:
        return latest if held is first else held
    names = [field.name for field in fields(Tool) if field.init]
    unset = [name for name in names if getattr(held, name) == getattr(first, name)]
    return held.with_options(**{name: getattr(latest, name) for name in unset})
