"""What code says to the user, in English and Chinese, and the few words that it must understand."""

import re
import unicodedata
from collections.abc import Mapping
from string import Formatter

from .errors import ConfigError
from .spec import Text
from .templates import check_template, fill, in_language

MESSAGES: dict[str, dict[str, str]] = {
    "done": {"en": "Done: {tool}.", "zh": "已完成：{tool}。"},
    "error": {"en": "{tool} failed: {error}", "zh": "{tool} 执行失败：{error}"},
    "invalid": {"en": "{tool} did not run: {error}", "zh": "{tool} 未执行：{error}"},
    "unknown": {
        "en": "I could not tell whether {tool} took effect, so I will not try it again until "
        "a person has checked (call {id}).",
        "zh": "无法确定 {tool} 是否已生效，人工核实之前不会重试（调用 {id}）。",
    },
    "unsure": {
        "en": "I could not tell whether {tool} took effect. It is safe to ask for it again: "
        "it will not be done twice (call {id}).",
        "zh": "无法确定 {tool} 是否已生效。可以再次请求，不会重复执行（调用 {id}）。",
    },
    "declined": {"en": "All right, I did not run {tool}.", "zh": "好的，未执行 {tool}。"},
    "rejected": {"en": "{tool} was not approved.", "zh": "{tool} 未获批准。"},
    "expired": {
        "en": "{tool} did not run: the time to decide on it has passed.",
        "zh": "{tool} 未执行：已超过确认时限。",
    },
    "confirm": {
        "en": "Shall I go ahead with this? Answer yes or no.\n{calls}",
        "zh": "是否执行以下操作？请回复“确认”或“取消”。\n{calls}",
    },
    "approval": {
        "en": "This is waiting for approval:\n{calls}",
        "zh": "以下操作正在等待审批：\n{calls}",
    },
    "menu": {"en": "Answer with a number:\n{entries}", "zh": "请回复编号：\n{entries}"},
    "no_model": {
        "en": "No rule matches that request, and no model is configured to handle it.",
        "zh": "没有规则匹配该请求，且未配置可处理它的模型。",
    },
    "model_down": {
        "en": "The model is not available ({error}). Simple requests still work; "
        "for this one, please try again later.",
        "zh": "模型暂时不可用（{error}）。简单请求仍可处理，此请求请稍后再试。",
    },
    "model_auth": {
        "en": "The model's provider refused the API key: it is wrong or missing.",
        "zh": "模型服务拒绝了 API 密钥：密钥错误或缺失。",
    },
    "model_unusable": {
        "en": "The model gave no usable reply ({error}).",
        "zh": "模型没有给出可用的回复（{error}）。",
    },
    "model_budget": {
        "en": "I stopped: the model kept asking for tools after its limit of {count} calls.",
        "zh": "已停止：模型达到 {count} 次调用上限后仍在请求工具。",
    },
    "repeated": {
        "en": "I stopped: the model kept repeating a call that had already been made.",
        "zh": "已停止：模型反复请求一个已经发出的调用。",
    },
    "deadline": {"en": "I stopped: this took too long.", "zh": "已停止：处理超时。"},
    "cancelled": {"en": "This request was cancelled.", "zh": "该请求已取消。"},
    "store_error": {
        "en": "I stopped: this request could not be recorded.",
        "zh": "已停止：无法记录该请求。",
    },
    "internal": {"en": "I stopped: something went wrong.", "zh": "已停止：发生内部错误。"},
}

_YES = (
    "yes|y|yeah|yep|sure|ok|okay|confirm|confirmed|i confirm|approve|go ahead|proceed|do it"
    "|确认|确定|是|是的|对|好|好的|可以|同意"
    # With a particle, the others change their meaning: 对了 is "by the way", and 对吧 a question.
    "|可以了|确认了|同意了|好吧|确认吧"
)
_NO = (
    "no|n|nope|cancel|stop|don't|do not|never mind|nevermind"
    "|取消|否|不|不是|不要|不用|不行|不同意|算了|不了|不要了|不用了|取消了|取消吧|算了吧"
)
_POLITE = "please|thanks|thank you|谢谢"
# Taking a statement for a question costs one model call. The reverse lets a rule take the answer.
_QUESTION = re.compile(
    r"[?？](?![\w=])|\b(provide|specify|tell me|let me know|give me|send me|share|confirm|enter"
    r"|clarify|which|I(’|')?(ll| will)? need)\b"
    r"|请(提供|告诉|告知|输入|确认|问|选择|说明)|哪|需要(您|你)",
    re.IGNORECASE,
)


def is_question(answer: str) -> bool:
    """Whether the model's answer asks the user for something."""
    return bool(_QUESTION.search(answer))


def yes_or_no(text: str) -> bool | None:
    """True or False for a plain yes or no. Anything more, even a question mark, is neither."""
    if len(text) > 60:
        return None
    plain = unicodedata.normalize("NFKC", text).casefold().replace("’", "'")
    plain = " ".join(re.sub(r"[,.!。、~]", " ", plain).split())
    for words, decision in ((_YES, True), (_NO, False)):
        if re.fullmatch(f"(please )?({words})( ({words})){{0,2}}( ?({_POLITE}))?", plain):
            return decision
    return None


class Wording:
    def __init__(self, overrides: Mapping[str, Text] | None = None) -> None:
        self._messages: dict[str, Text] = dict(MESSAGES)
        for key, text in (overrides or {}).items():
            if key not in MESSAGES:
                raise ConfigError(f"There is no message {key!r}. There are: {', '.join(MESSAGES)}.")
            check_template(text, [f for _, f, _, _ in Formatter().parse(MESSAGES[key]["en"]) if f])
            self._messages[key] = text if isinstance(text, str) else {**MESSAGES[key], **text}

    def say(self, key: str, language: str, **values: object) -> str:
        text = fill(in_language(self._messages[key], language), values)
        return text if text is not None else MESSAGES[key]["en"].format(**values)
