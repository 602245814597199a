"""Nearness in meaning between a request and each tool, by any LangChain `Embeddings`."""

import logging
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from langchain_core.embeddings import Embeddings
from numpy.typing import ArrayLike, NDArray

from ...core.errors import ConfigError
from .lexical import Fields, Scores
from .words import words

_log = logging.getLogger("toolrail.selection")

_QUERY_SECONDS = 5.0
"""Seconds. A request is better served by its words alone than by a longer wait."""
_MAX_CHARS = 2_000
_MAX_EXAMPLES = 32


class SemanticIndex:
    def __init__(self, tools: Sequence[Fields], embeddings: Embeddings) -> None:
        self._embeddings = embeddings
        self._pool = ThreadPoolExecutor(16, thread_name_prefix="toolrail-embeddings")
        views = [_views(tool) for tool in tools]
        texts = list(dict.fromkeys(text for view in views for text in view))
        try:
            vector = dict(zip(texts, _unit(embeddings.embed_documents(texts)), strict=True))
        except Exception as error:
            raise ConfigError(
                f"The embeddings failed on the tools' descriptions: {type(error).__name__}: {error}"
            ) from error
        vectors = _unit([sum(share * vector[t] for t, share in view.items()) for view in views])
        # What all tools have in common tells none apart.
        self._vectors = _unit(vectors - vectors.mean(0)) * vectors.any(1, keepdims=True)

    def scores(self, texts: Sequence[str]) -> list[Scores]:
        """For each text in turn, or for none if the embeddings fail."""
        try:
            found = self._pool.map(self._embeddings.embed_query, texts, timeout=_QUERY_SECONDS)
            # Not `@`, for which BLAS starts threads that cost more than they save.
            return [np.einsum("ij,j", self._vectors, _unit(v)).astype(np.float64) for v in found]
        except Exception as error:
            # The type alone, since the message may quote the request.
            _log.warning("Embeddings failed (%s): selecting by words.", type(error).__name__)
            return []


def _views(tool: Fields) -> dict[str, float]:
    """The texts whose weighted mean stands for a tool. In one text, the longest would drown out
    the rest."""
    name = " ".join(words(tool.name)) or tool.name
    views = {name: 0.5, " ".join([f"{name}:", *tool.description, *tool.keywords]): 1.0}
    if tool.parameters:
        parameters = words(" ".join(tool.parameters))
        views[" ".join([f"{name}:", *parameters, *tool.choices, *tool.notes])] = 0.7
    examples = [example for example in tool.examples[:_MAX_EXAMPLES] if example.strip()]
    views.update({example: len(examples) ** -0.5 for example in examples})
    return {text[:_MAX_CHARS]: share for text, share in views.items()}


def _unit(vectors: ArrayLike) -> NDArray[np.float32]:
    array = np.asarray_chkfinite(vectors, dtype=np.float32)
    unit: NDArray[np.float32] = array / (np.linalg.norm(array, axis=-1, keepdims=True) + 1e-9)
    return unit
