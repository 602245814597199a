"""What code says to the user, and in which language."""

from collections.abc import Mapping
from string import Formatter

from .errors import ConfigError, InputError
from .language import (
    DEFAULT,
    LANGUAGES,
    Language,
    LanguageSetting,
    chosen_languages,
    find_code,
    for_reading,
)
from .spec import Text
from .templates import check_template, fill

MESSAGES: dict[str, dict[str, str]] = {
    key: {code: each.messages[key] for code, each in LANGUAGES.items() if key in each.messages}
    for key in DEFAULT.messages
}
"""The built-in messages, by name and then by language."""

_ABOUT_A_TOOL = ("declined", "rejected", "expired")
"""The built-in texts name no tool, but an app's own may use `{tool}`."""


class Wording:
    """An app's languages, and its messages in each.

    `overrides` gives, by a message's name, a text or a text per language. `language` is the
    rail's setting. A request may name any language in it, and any built-in one.
    """

    def __init__(
        self, overrides: Mapping[str, Text] | None = None, language: LanguageSetting = None
    ) -> None:
        self._chosen = chosen_languages(language)
        self._languages = {**LANGUAGES, **self._chosen}
        self._words: dict[str, Language] = {}
        for code, each in self._chosen.items():
            for key, message in each.messages.items():
                try:
                    _check(key, message)
                except ConfigError as error:
                    raise ConfigError(f"The language {code!r}: messages.{key}: {error}") from None
        self._overrides = dict(overrides or {})
        for key, text in self._overrides.items():
            _check(key, text)

    def code_for(self, text: str, asked: str | None = None) -> str:
        """The code of a request's language: the one it `asked` for, or else the rail's.

        Among several, a language whose script the text uses comes before the default.
        """
        if asked is not None:
            if isinstance(asked, str) and (found := find_code(asked, self._languages)):
                return found
            known = ", ".join(self._languages)
            raise InputError(f"There is no language {asked!r:.40}. There are: {known}.")
        for code, each in (self._chosen or LANGUAGES).items():
            if each.script and each.script.search(text):
                return code
        return next(iter(self._chosen), "en")

    def language(self, code: str) -> Language:
        """The words to read a request with. A recorded code that the app lacks gives English."""
        code = code if code in self._languages else "en"
        if code not in self._words:
            self._words[code] = for_reading(code, self._languages[code])
        return self._words[code]

    def say(self, key: str, language: str, **values: object) -> str:
        """The message `key` in `language`, or else in English, with `values` filled in."""
        own = self._languages.get(language, DEFAULT).messages.get(key)
        given = self._overrides.get(key, {})
        if not isinstance(given, str):
            given = given.get(language) or own or given.get("en", "")
        elif not given:
            return ""
        for template in filter(None, (given, own)):
            if (text := fill(template, values)) is not None:
                return text
        return MESSAGES[key]["en"].format(**values)


def _check(key: str, text: Text) -> None:
    if key not in MESSAGES:
        raise ConfigError(f"There is no message {key!r}. There are: {', '.join(MESSAGES)}.")
    names = [name for _, name, _, _ in Formatter().parse(MESSAGES[key]["en"]) if name]
    check_template(text, names + ["tool"] * (key in _ABOUT_A_TOOL))
