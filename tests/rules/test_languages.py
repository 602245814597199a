from datetime import date
from string import Formatter

import pytest

from toolrail.core.errors import ConfigError
from toolrail.core.language import DEFAULT, LANGUAGES, read_language
from toolrail.rules.engine.dates import read_date
from toolrail.rules.engine.numbers import read_number

SPANISH = r"""
messages: {done: "Hecho: {tool}."}
yeses: [sí]
noes: [no]
numbers:
  - style: words
    values: {dos: 2, once: 11}
    scales: {mil: 1000}
    minus: menos
    point: coma
    joiner: y
relative_days: {mañana: 1}
months: {marzo: 3}
dates: ['(?P<day>[0-9]+) de (?P<month>\w+) de (?P<year>[0-9]{4})']
synonyms: {delete: [borrar]}
"""


def language(tmp_path, text):
    (path := tmp_path / "es.yaml").write_text(text, "utf-8")
    return read_language(path)


def test_a_new_language_is_one_file(tmp_path):
    spanish = language(tmp_path, SPANISH)
    assert spanish.noes == {"no"}  # not YAML's false
    assert read_number("menos dos mil once", spanish) == -2011
    assert read_number("once", DEFAULT) is None
    assert read_date("5 de marzo de 2026", None, spanish) == "2026-03-05"
    assert read_date("mañana", date(2026, 3, 5), spanish) == "2026-03-06"


def test_joined_languages_have_the_words_of_both(tmp_path):
    both = language(tmp_path, SPANISH) | LANGUAGES["en"]
    assert {"sí", "yes"} <= both.yeses
    assert {"borrar", "remove"} <= set(both.synonyms["delete"])
    assert [read_number(text, both) for text in ("dos", "twenty-one")] == [2, 21]
    assert both.messages["done"] == "Hecho: {tool}."
    assert both.messages["cancelled"] == "This request was cancelled."


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        (SPANISH + "negatons: [no]", "es.yaml: negatons: Unexpected"),
        (SPANISH.replace("[sí]", "sí"), "es.yaml: yeses: Input should be"),
        (SPANISH.replace("noes: [no]", ""), "es.yaml: noes: Field required"),
        (SPANISH + "questions: ['(']", "es.yaml: questions.0: .* regular expression"),
    ],
)
def test_a_wrong_file_is_refused_by_its_key(tmp_path, text, problem):
    with pytest.raises(ConfigError, match=problem):
        language(tmp_path, text)


@pytest.mark.parametrize("code", LANGUAGES)
def test_a_built_in_language_has_every_message_and_no_yes_that_is_a_no(code):
    def placeholders(messages):
        return {k: {f for _, f, _, _ in Formatter().parse(v) if f} for k, v in messages.items()}

    assert placeholders(LANGUAGES[code].messages) == placeholders(LANGUAGES["en"].messages)
    assert LANGUAGES[code].yeses.isdisjoint(LANGUAGES[code].noes)
