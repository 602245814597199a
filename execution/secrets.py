"""Secret values that no valid call carries: they are known by the names of secret parameters."""

import re

from ..core.language import LANGUAGES
from ..core.secrets import values_at
from ..core.values import Json
from ..runtime.session import Session

_VALUE = r"""[^\s"'\\,;，。{}\[\]]{1,200}"""


def keep_named_secrets(session: Session, said: Json) -> None:
    """From the user's text, as in "my pin is 4821", or from a reply that may be unreadable."""
    if not (names := session.app.secret_names):
        return
    spelled = "|".join(re.escape(name).replace("_", "[_ -]?") for name in names)
    # Any language's words count, since masking too much costs little.
    languages = (*LANGUAGES.values(), session.app.wording.language(session.language))
    link = "|".join(dict.fromkeys(r.pattern for each in languages for r in each.secret_links))
    between = rf"""(?:{link}|\s-){{0,2}}[\s"'\\:=：]{{1,8}}|(?=[^\x00-\x7f])(?:{link})"""
    named = re.compile(rf"(?<![a-z0-9])(?:{spelled})(?=({between})({_VALUE}))", re.IGNORECASE)
    for text in values_at(said, []):
        for gap, value in named.findall(text):
            value = value.rstrip(".?!)")
            # After "my password", a plain word is most likely the rest of the sentence.
            marked = any(sign in gap for sign in ":=：")
            if value not in ("", "null", "$") and (marked or any(char.isdigit() for char in value)):
                session.guess_secret(value)
