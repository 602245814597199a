"""Ready rules for greetings, thanks and closings."""

from ..core.language import LANGUAGES, LanguageSetting, chosen_languages
from .rule import Rule

_PRIORITY = -1000
"""Far below an app's own rules, so that they win."""
_PUNCTUATION = [".", "!", "。", "-", ":\\)"]


def small_talk(language: LanguageSetting = None) -> list[Rule]:
    """Rules that answer a greeting, thanks or a closing with a fixed reply.

    They match only a text that holds nothing else, and any rule of the app's own wins over them.
    Like every rule but a prefix command, they do not match right after the model asked a real
    question: there, "no, that's all" is an answer for the model to read. "Anything else I can
    help with?" is no such question.

    Args:
        language: The languages to understand, given as for `Rail`. By default, all built-in ones.
    """
    languages = chosen_languages(language) or LANGUAGES
    ignore = [phrase for each in languages.values() for phrase in each.small_talk_fillers]
    rules: list[Rule] = []
    for kind in dict.fromkeys(kind for each in languages.values() for kind in each.small_talk):
        talks = [each.small_talk[kind] for each in languages.values() if kind in each.small_talk]
        said = [phrase for talk in talks for phrase in talk.say]
        replies = {
            code: each.small_talk[kind].reply
            for code, each in {**LANGUAGES, **languages}.items()
            if kind in each.small_talk
        }
        rules.append(
            Rule(
                name=f"small-talk-{kind}",
                keywords=f"({'|'.join(said)})",
                ignore=ignore + _PUNCTUATION,
                reply=replies,
                priority=_PRIORITY + len(rules),
            )
        )
        ignore += said  # "thanks, bye" is a closing
    return rules
