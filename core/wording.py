"""What code says to the user, and how it reads a question, a yes and a no."""

import re
import unicodedata
from collections.abc import Mapping
from string import Formatter

from .errors import ConfigError
from .language import DEFAULT, LANGUAGES, any_of
from .spec import Text
from .templates import check_template, fill, in_language

MESSAGES: dict[str, dict[str, str]] = {
    key: {code: each.messages[key] for code, each in LANGUAGES.items() if key in each.messages}
    for key in DEFAULT.messages
}
"""The built-in messages, by name and then by language."""

_ASKS = [r"[?？](?![\w=])", *(regex.pattern for regex in DEFAULT.questions)]
_QUESTION = re.compile("|".join(_ASKS), re.IGNORECASE)
_BEFORE, _AFTER = any_of(DEFAULT.polite_before), any_of(DEFAULT.polite_after)
_DECISIONS = {
    decision: re.compile(f"({_BEFORE} )?{words}( {words}){{0,2}}( ?{_AFTER})?")
    for decision, words in ((True, any_of(DEFAULT.yeses)), (False, any_of(DEFAULT.noes)))
}


def is_question(answer: str) -> bool:
    """Whether the model's answer asks the user for something."""
    return bool(_QUESTION.search(answer))


def yes_or_no(text: str) -> bool | None:
    """True or False for a plain yes or no. Anything more, even a question mark, is neither."""
    if len(text) > 60:
        return None
    plain = unicodedata.normalize("NFKC", text).casefold().replace("’", "'")
    plain = " ".join(re.sub(r"[,.!。、~]", " ", plain).split())
    return next((decision for decision, form in _DECISIONS.items() if form.fullmatch(plain)), None)


class Wording:
    """The built-in messages, with an app's `overrides`: by name, a text or a text per language."""

    def __init__(self, overrides: Mapping[str, Text] | None = None) -> None:
        self._messages: dict[str, Text] = dict(MESSAGES)
        for key, text in (overrides or {}).items():
            if key not in MESSAGES:
                raise ConfigError(f"There is no message {key!r}. There are: {', '.join(MESSAGES)}.")
            check_template(text, [f for _, f, _, _ in Formatter().parse(MESSAGES[key]["en"]) if f])
            self._messages[key] = text if isinstance(text, str) else {**MESSAGES[key], **text}

    def say(self, key: str, language: str, **values: object) -> str:
        """The message `key` in `language`, or else in English, with `values` filled in."""
        text = fill(in_language(self._messages[key], language), values)
        return text if text is not None else MESSAGES[key]["en"].format(**values)
