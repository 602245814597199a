"""A router's file: numpy's `.npz`, with arrays of numbers and one text in JSON. It runs no code."""

import io
import json
from dataclasses import asdict
from os import PathLike
from typing import Any

import numpy as np
from pydantic import BaseModel, ConfigDict

from ...core.errors import ConfigError
from .classifier import Classifier, Meanings
from .gate import BIAS, ScoreGate
from .reader import IntentReader
from .router import Router
from .tagger import Tagger
from .usage import WordUsage

_FORMAT = 1
_MAX_BYTES = 2**30


class _About(BaseModel):
    """All but the arrays."""

    model_config = ConfigDict(allow_inf_nan=False)

    format: int
    threshold: float
    tools: list[str]
    gate: ScoreGate
    intents: list[tuple[str, str]]
    terms: list[str]
    usual_length: float
    taggers: list[tuple[str, list[str], list[str]]]
    """Each is a tool, its labels and its cues."""


def to_bytes(router: Router) -> bytes:
    reader, classifier = router.reader, router.reader.classifier
    about = {
        "format": _FORMAT,
        "threshold": router.threshold,
        "tools": router.tools,
        "gate": asdict(router.gate),
        "intents": reader.intents,
        "terms": classifier.terms,
        "usual_length": classifier.usual_length,
        "taggers": [[tool, each.labels, each.cues] for tool, each in reader.taggers.items()],
    }
    numbers = {name: getattr(classifier, name) for name in ("rarity", "weights", "bias")}
    for n, tagger in enumerate(reader.taggers.values()):
        numbers |= {f"weights{n}": tagger.weights, f"transitions{n}": tagger.transitions}
    numbers |= vars(reader.meanings) if reader.meanings else {}
    arrays: dict[str, Any] = {name: array.astype(np.float16) for name, array in numbers.items()}
    text = np.frombuffer(json.dumps(about, sort_keys=True).encode(), np.uint8)
    np.savez_compressed(file := io.BytesIO(), about=text, counts=reader.usage.counts, **arrays)
    return file.getvalue()


def load_router(path: str | PathLike[str]) -> Router:
    """The router in the file at `path`. Raises `ConfigError` for any other file."""
    try:
        with open(path, "rb") as file, np.load(file, allow_pickle=False) as arrays:
            if sum(entry.file_size for entry in arrays.zip.infolist()) > _MAX_BYTES:
                raise ConfigError(f"{path}: holds more than the limit of 1 GB.")
            return _router(arrays)
    except OSError as error:
        raise ConfigError(f"{path}: cannot be read: {error.strerror}.") from None
    except ConfigError:
        raise
    except Exception:  # zipfile and numpy raise a dozen kinds for a damaged file
        raise ConfigError(
            f"{path}: is damaged, or no router of format {_FORMAT}. "
            "Make it again with `toolrail learn --router`."
        ) from None


def _router(arrays: Any) -> Router:
    def numbers(name: str, *shape: int) -> Any:
        return np.asarray_chkfinite(arrays[name], np.float32).reshape(shape)

    about = _About.model_validate_json(arrays["about"].tobytes())
    gate = about.gate
    widths = {len(weights) for weights in gate.units.values()}
    if about.format != _FORMAT or BIAS not in gate.call or widths != {len(gate.outputs)}:
        raise ValueError
    terms, intents = len(about.terms), len(about.intents)
    classifier = Classifier(
        about.terms,
        numbers("rarity", terms),
        numbers("weights", terms, intents),
        numbers("bias", intents),
        about.usual_length,
    )
    taggers = {
        tool: Tagger(
            labels,
            cues,
            numbers(f"weights{n}", len(cues), len(labels)),
            numbers(f"transitions{n}", len(labels), len(labels)),
        )
        for n, (tool, labels, cues) in enumerate(about.taggers)
    }
    meanings = None
    if "sample" in arrays:
        size = len(arrays["sample"])
        meanings = Meanings(
            numbers("whitening", size, size),
            numbers("centres", intents, size),
            numbers("sample", size),
        )
    counts = arrays["counts"].astype(np.uint32, casting="safe").reshape(terms + 1, intents)
    reader = IntentReader(
        about.intents, classifier, WordUsage(about.terms, counts), taggers, meanings
    )
    return Router(reader, gate, about.threshold, about.tools)
