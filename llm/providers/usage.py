"""What a reply says about itself: its tokens, its id and the model that wrote it."""

from ...core.messages import Exchange
from ...core.values import Json

_NAME_CHARS = 200


def exchange_with(reply: Json) -> Exchange:
    """With a reply in the Chat Completions format, and no request yet.

    A count that is missing or malformed is 0.
    """
    usage = _field(reply, "usage")
    prompt = _field(usage, "prompt_tokens_details")
    cached = (
        _count(prompt, "cached_tokens")
        or _count(usage, "prompt_cache_hit_tokens")  # DeepSeek
        or _count(usage, "cache_read_input_tokens")  # gateways to Anthropic
    )
    written = _count(prompt, "cache_write_tokens") or _count(usage, "cache_creation_input_tokens")
    return Exchange(
        messages=(),
        tools=(),
        reply={} if reply is None else reply,
        input_tokens=max(_count(usage, "prompt_tokens"), cached + written),
        output_tokens=_count(usage, "completion_tokens"),
        cached_tokens=cached,
        cache_write_tokens=written,
        reasoning_tokens=_count(_field(usage, "completion_tokens_details"), "reasoning_tokens"),
        response_id=_name(reply, "id"),
        response_model=_name(reply, "model"),
    )


def _field(holder: Json, key: str) -> Json:
    return holder.get(key) if isinstance(holder, dict) else None


def _count(holder: Json, key: str) -> int:
    tokens = _field(holder, key)
    return int(tokens) if isinstance(tokens, int | float) and 0 <= tokens < 2**31 else 0


def _name(holder: Json, key: str) -> str:
    name = _field(holder, key)
    return name[:_NAME_CHARS].encode(errors="replace").decode() if isinstance(name, str) else ""
