"""A sentence embedding model that runs in this process, on ONNX Runtime."""

import json
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path

import numpy as np
from langchain_core.embeddings import Embeddings

from ...core.errors import ConfigError

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"

_WEIGHTS = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model_quantized.onnx", "model.onnx")
_MAX_TOKENS = 256
_MAX_UNKNOWN = 0.2


class LocalEmbeddings(Embeddings):
    """`model` is a folder, or a name on Hugging Face, with ONNX weights and a tokenizer.json."""

    def __init__(self, model: str) -> None:
        try:
            import onnxruntime
            from tokenizers import Tokenizer, Truncation

            weights, tokenizer, pooling = _files(model)
        except ImportError as error:
            raise ConfigError(
                f"Local embeddings need {error.name}: install 'toolrail[embeddings]'."
            ) from None
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # requests run side by side, each on its own thread
        try:
            self._session = onnxruntime.InferenceSession(
                weights, options, providers=["CPUExecutionProvider"]
            )
            splitter = Tokenizer.from_file(tokenizer)
            splitter.padding, splitter.truncation = None, Truncation(max_length=_MAX_TOKENS)
            self._tokenizer = splitter.compile()
            vocabulary = json.loads(tokenizer.read_bytes())["model"]
            settings = json.loads(pooling.read_bytes()) if pooling else {}
        except Exception as error:  # neither library has a base class for its errors
            raise ConfigError(f"The embedding model {model!r} cannot be loaded: {error}") from error
        unknown = vocabulary.get("unk_token")
        self._unknown = vocabulary["vocab"].get(unknown) if unknown else vocabulary.get("unk_id")
        self._inputs = [wanted.name for wanted in self._session.get_inputs()]
        self._first_token_only = bool(settings.get("pooling_mode_cls_token"))

    def embed_documents(self, texts: list[str]) -> list[list[float]]:
        # A batch is no faster on one thread, and it changes what a quantized model returns.
        return [self.embed_query(text) for text in texts]

    def embed_query(self, text: str) -> list[float]:
        """All zeros for a language that the model cannot read, whose vector would be noise."""
        tokens = self._tokenizer.encode(text.encode(errors="replace").decode())
        inputs = {
            "input_ids": tokens.ids,
            "attention_mask": tokens.attention_mask,
            "token_type_ids": tokens.type_ids,
        }
        feed = {name: np.array([inputs[name]], dtype=np.int64) for name in self._inputs}
        states = np.atleast_2d(self._session.run(None, feed)[0][0])
        pooled = states[0] if self._first_token_only else states.mean(0)
        readable = np.mean(np.equal(tokens.ids, self._unknown)) <= _MAX_UNKNOWN
        vector: list[float] = (pooled * readable).tolist()
        return vector


def embeddings_for(setting: object) -> Embeddings:
    """What a rail's `embeddings=` stands for."""
    if isinstance(setting, Embeddings):
        return setting
    if setting is True:
        return _shared(DEFAULT_MODEL)
    if isinstance(setting, str | Path) and setting:
        return _shared(str(setting))
    raise ConfigError(
        "embeddings must be true, false, a model's name or folder, or a LangChain Embeddings, "
        f"not {type(setting).__name__ if setting else repr(setting)}."
    )


@cache
def _shared(model: str) -> Embeddings:
    return LocalEmbeddings(model)


def _files(model: str) -> tuple[Path, Path, Path | None]:
    """The weights, the tokenizer and any pooling settings. A cached model needs no network."""
    folder = Path(model).expanduser()
    places: Sequence[Callable[[str], Path | None]] = (
        [lambda name: folder / name if (folder / name).is_file() else None]
        if folder.is_dir()
        else [lambda name: _from_hub(model, name, True), lambda name: _from_hub(model, name, False)]
    )
    for find in places:
        tokenizer = find("tokenizer.json")
        if tokenizer and (weights := next(filter(None, map(find, _WEIGHTS)), None)):
            return weights, tokenizer, find("1_Pooling/config.json")
    raise ConfigError(
        f"The embedding model {model!r} is not a folder, or a model within reach on Hugging Face, "
        "that has tokenizer.json and model.onnx or onnx/model.onnx."
    )


def _from_hub(model: str, name: str, cached_only: bool) -> Path | None:
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import EntryNotFoundError

    try:
        return Path(hf_hub_download(model, name, local_files_only=cached_only))
    except (OSError, ValueError, EntryNotFoundError):
        return None
