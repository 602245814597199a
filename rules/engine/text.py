"""An utterance as words, without its case, spacing, full-width forms and closing punctuation."""

import re
import unicodedata

from ...core.language import DEFAULT, Language

UNSPACED = "\u0e00-\u0eff\u3005-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff\U00020000-\U0003ffff"
"""Scripts whose words are not set apart by spaces. Each of their characters counts as a word."""
CLOSING = ".!?,;:~…。、"
PLAIN = {code: chr(code - 0xFEE0) for code in range(0xFF01, 0xFF5F)} | {
    ord(char): plain
    for chars, plain in (
        ("‘’ʼ", "'"),
        ("“”", '"'),
        ("‐‑‒–−", "-"),
        ("、", ","),
        ("｡", "。"),
        ("\u00a0\u3000\u200b\u200e\u200f\u2060\ufeff¿¡", " "),
    )
    for char in chars
}
"""Maps each character to exactly one, so that positions in the text do not move."""

_LETTER = rf"[^\W\d_{UNSPACED}]"
# A comma is a pause and no word, except inside a number.
_WORD = re.compile(rf"{_LETTER}+|\d+|[^\s,]|(?<=\d),(?=\d)")
_ASCII_WORD = re.compile(r"[a-z]+|[0-9]+|[^\s,]|(?<=[0-9]),(?=[0-9])")
_JOINT = re.compile(rf"(?<=[^\W{UNSPACED}])'?[^\W{UNSPACED}]|(?<={_LETTER}'){_LETTER}")
_IN_NUMBER = re.compile(r"(?<=\d)[-,.:/'_]\d|(?<=\d[-,.:/'_])\d|(?<=\d)\d|(?<=\d) 0\d\d(?!\d)")
# Spaces that group digits, or that cannot be seen at all.
_NO_BREAK = "[\u00a0\u2007\u2009\u200b\u200e\u200f\u202f\u2060\ufeff]"
_IN_GROUPS = re.compile(
    rf"(?<=\d){_NO_BREAK}\d|(?<=\d{_NO_BREAK})\d|(?<!\d\d\d\d )(?<=\d )0\d\d(?!\d)"
)
_SURROGATE = re.compile("[\ud800-\udfff]")
_END = CLOSING + " \t\r\n"
has_unspaced = re.compile(f"[{UNSPACED}]").search
has_separator = re.compile("[、，\r\n]").search
"""These stand between two values, and never inside an id, a number or a date."""
is_letters = re.compile(f"{_LETTER}+").fullmatch


def to_plain(text: str) -> str:
    return text if text.isascii() else unicodedata.normalize("NFC", text).translate(PLAIN)


def split(plain: str) -> list[str]:
    """Runs of letters, runs of digits, and every other character alone; all in lower case."""
    if plain.isascii():
        return _ASCII_WORD.findall(plain.lower())
    joined = "\n".join(_WORD.findall(plain))
    return unicodedata.normalize("NFKC", joined).casefold().split("\n") if joined else []


def words_of(text: str) -> list[str]:
    plain = to_plain(text)
    return split(plain.rstrip(_END) or plain)


def name_words(name: str) -> list[str]:
    """`orderId` and `order_id` are both "order id"."""
    return re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", " ", name).lower().split()


class Utterance:
    """A user's text, split into the words that rules match."""

    __slots__ = ("_names", "_spans", "body", "language", "plain", "text", "words")

    def __init__(self, text: str, language: Language = DEFAULT) -> None:
        self.language = language
        self.text = self.plain = text
        if not text.isascii():  # a lone surrogate would stop any library that takes UTF-8
            self.text = unicodedata.normalize("NFC", _SURROGATE.sub("\ufffd", text))
            self.plain = self.text.translate(PLAIN)
        self.body = self.plain.rstrip(_END) or self.plain  # "?" alone may be a command
        self.words = split(self.body)
        self._spans: list[tuple[int, int]] = []
        self._names: int | None = None

    @property
    def spans(self) -> list[tuple[int, int]]:
        """Where each word stands in `text` and in `plain`."""
        if not self._spans:
            self._spans = [word.span() for word in _WORD.finditer(self.body)]
        return self._spans

    @property
    def names(self) -> int:
        """The words, as bits, that start with a capital where a sentence needs none."""
        if self._names is None:
            self._names = 0
            if not self.body[1:].islower():
                firsts = [self.body[start] for start, _ in self.spans]
                if any(map(str.islower, firsts)):  # or all of it is shouted, or a title
                    for at, word in enumerate(self.words[1:], 1):
                        if firsts[at].isupper() and firsts[at - 1] not in ".!?":
                            self._names |= (word not in self.language.always_capital) << at
        return self._names

    def spelled(self, start: int, end: int) -> str:
        """These words as the user wrote them."""
        return self.text[self.spans[start][0] : self.spans[end - 1][1]]

    def normalised(self, start: int, end: int) -> str:
        spans = self.spans
        return self.plain[spans[start][0] : spans[end - 1][1]]

    def stands_alone(self, start: int, end: int) -> bool:
        """Whether these words are whole, and not part of a longer word or number."""
        if self.cuts_number(self.spans[start][0]) or self.cuts_number(self.spans[end - 1][1]):
            return False
        return not self.joined(start) and (not self.joined(end) or self.words[end] == "'")

    def cuts_number(self, position: int) -> bool:
        """Whether this place in the text is inside something like `1.5`, `1/2` or `1 000`."""
        return bool(_IN_NUMBER.match(self.plain, position)) or self.cuts_groups(position)

    def cuts_groups(self, position: int) -> bool:
        """Whether the space at this place may group the digits of one number."""
        return bool(_IN_GROUPS.match(self.text, position))

    def joined(self, at: int) -> bool:
        """Whether this word and the one before are parts of one, as in `A1` and `don't`."""
        return 0 < at < len(self.words) and bool(_JOINT.match(self.plain, self.spans[at][0]))
