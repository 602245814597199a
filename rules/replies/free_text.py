"""Free text in a reply. Words are left out only where they surely are no part of it."""

import re

from ...core.language import Language
from ..engine.slots import SlotParameter
from ..engine.text import name_words, to_plain
from .consent import is_never_mind, yes_or_no
from .outcome import BadValue, Value, bad_value
from .questions import is_aside
from .reply import ValueReply

# Parameters' names are English, whatever the users speak.
_PROSE = re.compile(
    r"(note|message|msg|comment|text|body|content|subject|title|reason|description|instruction"
    r"|feedback|review|memo|remark|detail|summary|caption|greeting|complaint|reminder|task)s?"
)
_NAME = re.compile(r"\w*name|city|town|country|destination|location")
_GAPS = frozenset(",:.!\"'-—「")
_BRACKETS = frozenset('()"「」')


def read_text(
    reply: ValueReply, parameter: SlotParameter, name: str, secret: bool
) -> Value | BadValue | None:
    """A name or a short phrase. A name loses a lead such as "it's", and politeness after it."""
    language, utterance, words = reply.language, reply.utterance, reply.words
    if not (telling := reply.telling()) or yes_or_no(utterance.text, language) is not None:
        return None
    start, end = reply.span(telling)
    start = _after_lead(reply, start)
    rest = "".join(word for word in words[end:] if word.isalnum())
    if rest and rest not in {each.replace(" ", "") for each in language.polite_after}:
        end = len(words)  # "Main Street" keeps its "Street", though the question has it
    if reply.is_turned(start) or not reply.looks_like_value(start, end):
        return None
    text, noun = utterance.spelled(start, end), "".join(name_words(name)[-1:])
    if not any(map(str.isalnum, text)):
        return None
    is_exact = secret or bool(_PROSE.fullmatch(noun))
    is_code = bool(re.fullmatch(r"\S*[\d@]\S*", text))
    if not any(map(str.isalnum, words[:start])):
        if is_exact or not _BRACKETS.isdisjoint(text):
            return _fitting(utterance.text, language, parameter, secret)
    elif not _names_parameter(reply, start):
        is_name = _NAME.fullmatch(noun) or all(word[0].isupper() for word in text.split())
        if not ((secret and is_code) or (not is_exact and (is_code or is_name))):
            return None  # "It's fragile" may be the whole note
    if is_exact or not _BRACKETS.isdisjoint(text):
        return _fitting(utterance.text[utterance.spans[start][0] :], language, parameter, secret)
    if re.fullmatch(r"(?=\S*\d)\S+!", typed := utterance.text.strip()):  # a code keeps its "!"
        text = typed
    return _fitting(text, language, parameter, secret)


def as_typed(
    text: str, language: Language, parameter: SlotParameter, secret: bool
) -> Value | BadValue | None:
    """The whole reply, unless it asks something or drops the question."""
    is_password = secret and len(text.split()) == 1 and not text.rstrip("?？ ").isalpha()
    asks = to_plain(text).rstrip().endswith("?") or is_aside(text, language)
    if (asks and not is_password) or is_never_mind(text, language):
        return None
    return _fitting(text, language, parameter, secret)


def _fitting(
    text: str, language: Language, parameter: SlotParameter, secret: bool
) -> Value | BadValue:
    text = text if secret else text.strip()
    return Value(text) if parameter.fits(text) else bad_value(language, "shape")


def _names_parameter(reply: ValueReply, start: int) -> bool:
    """Whether the words before `start` are a lead such as "my name is"."""
    lead = [at for at in range(start) if reply.words[at].isalnum()]
    is_named = any(at not in reply.fillers for at in lead)
    return is_named and reply.words[lead[-1]] in reply.language.value_leads


def _after_lead(reply: ValueReply, first_telling: int) -> int:
    """After "it's", "my name is", or "I am going to" before a name or a code."""
    words, utterance = reply.words, reply.utterance
    before = range(first_telling)
    start = max((at + 1 for at in before if words[at] in reply.language.value_leads), default=0)
    marked = [at for at in range(1, first_telling + 1) if utterance.names >> at & 1]
    if re.search(r"[\d@]", utterance.spelled(first_telling, len(words)).split()[0]):
        marked.append(first_telling)
    if marked and not reply.language.sentence_words.isdisjoint(words[: marked[0]]):
        start = marked[0]
    while start < first_telling and words[start] in _GAPS:  # the mark in "#1fan" stays
        start += 1
    return start
