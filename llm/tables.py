"""Results in fewer tokens, with no loss: alike records as a table, and JSON without its spaces."""

import json
from collections.abc import Iterator

from ..core.values import Json, dumps

_FEWEST = 4
_LARGEST = 1_000_000
"""Characters. Of more than this the model sees so little that the work would be wasted."""


def compact(result: Json) -> str:
    text = result if isinstance(result, str) and result else dumps(result)
    if len(text) > _LARGEST or not text.startswith(("[", "{")):
        return text
    try:
        if isinstance(result, str):
            result = json.loads(text)
            # Reading must lose nothing, such as a repeated key or the last zero of 1.50.
            again = json.dumps(result, ensure_ascii=text.isascii(), allow_nan=False)
            if "".join(again.split()) != "".join(text.split()):
                return text
        elif "[" not in text:  # only a list can become a table
            return text
        return dumps(_tabled(result))
    except (ValueError, RecursionError):
        return text


def _tabled(value: Json) -> Json:
    if isinstance(value, dict):
        return {key: _tabled(item) for key, item in value.items()}
    if not isinstance(value, list):
        return value
    if len(value) >= _FEWEST and all(map(_is_record, value)):
        for nested in (True, False):
            rows = [dict(_cells(record, nested)) for record in value]
            if all(row.keys() == rows[0].keys() for row in rows):
                cells = [[_tabled(row[column]) for column in rows[0]] for row in rows]
                return {"$columns": list(rows[0]), "$rows": cells}
    return [_tabled(item) for item in value]


def _is_record(value: Json) -> bool:
    """An object whose keys cannot pass for paths, or a short list of those."""
    if isinstance(value, list):
        return 0 < len(value) < _FEWEST and all(
            isinstance(v, dict) and _is_record(v) for v in value
        )
    return (
        isinstance(value, dict)
        and bool(value)
        and all(key and "." not in key and "[" not in key for key in value)
    )


def _cells(record: Json, nested: bool, path: str = "") -> Iterator[tuple[str, Json]]:
    """Each value under its path, as in `[0].price.amount`."""
    if isinstance(record, list):
        for n, item in enumerate(record):
            yield from _cells(item, nested, f"[{n}].")
        return
    for key, value in record.items():
        if nested and isinstance(value, dict) and _is_record(value):
            yield from _cells(value, nested, f"{path}{key}.")
        else:
            yield path + key, value
