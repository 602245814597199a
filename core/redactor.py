"""Keeping credentials out of errors and results.

Credentials are matched exactly. The secrets that a user types are matched loosely, in `masking`.
"""

import base64
import re
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from .masking import MASK, spellings
from .rewriting import rewritten
from .secret_names import WITH_SCHEME, is_sent_credential
from .values import Json, dumps

UNMISTAKABLE = 8
"""A shorter credential can turn up inside a word, or as a number, by chance."""


class Redactor:
    """Masks some credentials, in every spelling in which they may come back."""

    def __init__(self, credentials: Iterable[str] = (), sent: Iterable[tuple[str, str]] = ()):
        self._credentials = set(credentials)
        self.notice(sent)

    def add(self, value: str) -> None:
        """A credential as it is sent. Of `Bearer abc`, only `abc` is secret."""
        scheme, _, token = value.partition(" ")
        if not WITH_SCHEME.fullmatch(value):
            self._credentials.add(value)
        if WITH_SCHEME.fullmatch(value) or len(token) >= UNMISTAKABLE:
            self._credentials.add(token.strip())
        if scheme.lower() == "basic":
            with suppress(ValueError):
                user, _, password = base64.b64decode(token).decode().partition(":")
                # Some services take the key as the user, with no password or a dummy.
                self._credentials.add(password if len(password) > 1 else user)

    def notice(self, sent: Iterable[tuple[str, str]]) -> None:
        """Add the named values that look like credentials. A tenant's name must stay readable."""
        for name, value in sent:
            if name.lower() == "cookie":
                self.notice(("cookie value", v) for v in re.findall(r"=([^;]*)", value))
            elif is_sent_credential(name, value):
                self.add(value)
            for password in re.findall(r"://[^/:@\s]*:([^/@\s]+)@", value):
                self.add(password)

    def redact(self, value: Json, *, inside_words: bool = False) -> Any:
        """A text or JSON value without them. By default, a short one must be a whole word."""
        forms = {form for each in self._credentials if each for form in spellings(each)}
        text = dumps(value) if forms else ""
        # Half of an emoji makes `dumps` escape all that is not ASCII, so those are not looked up.
        present = [form for form in forms if not form.isascii() or dumps(form)[1:-1] in text]
        if not present:
            return value
        pattern = re.compile(
            "|".join(
                re.escape(form)
                if inside_words or len(form) >= UNMISTAKABLE
                else rf"(?<!\w){re.escape(form)}(?!\w)"
                for form in sorted(present, key=len, reverse=True)
            )
        )

        def change(held: Any) -> Any:
            if isinstance(held, str):
                return pattern.sub(MASK, held)
            return MASK if str(held) in forms and len(str(held)) >= UNMISTAKABLE else held

        return rewritten(value, change)
