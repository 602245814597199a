"""Fitting a router's parts to frames. Only words that several callers said go into them."""

import tempfile
import warnings
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pycrfsuite
from langchain_core.embeddings import Embeddings
from scipy.sparse import csr_matrix
from sklearn.covariance import ledoit_wolf
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import LinearSVC

from ...rules.engine.text import Utterance
from ...rules.router.classifier import SAMPLE, Classifier, Meanings, embedded
from ...rules.router.guards import negations
from ...rules.router.reader import IntentReader
from ...rules.router.tagger import OUTSIDE, Floats, Tagger
from ...rules.router.terms import MAX_WORDS, UNKNOWN, cues, grams, known, pairs, valued, words_in
from ...rules.router.usage import WordUsage
from .frames import NOT_IN_TEXT, Frame, Intent
from .values import Tally

TO_MODEL = Intent("")
_LETTERS = 0.5
"""What a run of letters counts for, beside a word or a pair."""
_NEGLIGIBLE = 0.01
_PER_TAGGER = 2_000
_CRF = {"c1": 0.0, "c2": 0.1, "max_iterations": 35, "feature.possible_transitions": True}


@dataclass(frozen=True, eq=False)
class Sample:
    """A frame, as a router sees it."""

    frame: Frame
    utterance: Utterance
    words: list[str]
    labels: list[str]
    vector: Floats | None
    teaches: bool
    """Whether to fit on it. One whose frame has no intent shows what to leave to the model."""

    @classmethod
    def of(cls, frame: Frame, taught: set[str], vector: Floats | None) -> "Sample":
        """`taught` are the tools of the frames that have an intent."""
        utterance = Utterance(frame.example.text)
        labels = [OUTSIDE] * len(utterance.words)
        for said in frame.slots:
            for at in said.place:
                labels[at] = f"{'B' if at == said.place.start else 'I'}{said.parameter}"
        is_models = frame.example.tool not in taught or frame.left_out == NOT_IN_TEXT
        words = words_in(utterance)[:MAX_WORDS]
        return cls(frame, utterance, words, labels, vector, bool(frame.intent) or is_models)

    @property
    def intent(self) -> Intent:
        return self.frame.intent or TO_MODEL


def fit_reader(
    samples: Sequence[Sample], taggers: Mapping[str, Tagger] | None = None
) -> IntentReader:
    """The samples must have at least two intents. Given `taggers`, it fits none."""
    teaching = [sample for sample in samples if sample.frame.intent]
    vocabulary = Tally((w, s.frame.caller) for s in teaching for w in s.words).shared()
    intents = sorted({sample.intent for sample in samples})
    number = {intent: n for n, intent in enumerate(intents)}
    targets = np.array([number[sample.intent] for sample in samples])
    if taggers is None:
        by_tool = defaultdict(list)
        for sample in teaching:
            by_tool[sample.intent.tool].append(sample)
        taggers = {
            tool: _tagger(own[:_PER_TAGGER], vocabulary)
            for tool, own in sorted(by_tool.items())
            if any(sample.frame.slots for sample in own)
        }
    vectors = [sample.vector for sample in samples if sample.vector is not None]
    return IntentReader(
        [(intent.tool, intent.fixed) for intent in intents],
        *_classifier(samples, targets, vocabulary),
        taggers,
        _meanings(np.array(vectors), targets) if vectors else None,
    )


def _classifier(
    samples: Sequence[Sample], targets: Floats, vocabulary: set[str]
) -> tuple[Classifier, WordUsage]:
    familiar = [known(sample.words, vocabulary) for sample in samples]
    paired = [pairs(words) for words in familiar]
    said = [list(_seen(*each)) for each in zip(samples, familiar, paired, strict=True)]
    phrases = Tally(
        (phrase, sample.frame.caller)
        for sample, own_pairs, own in zip(samples, paired, said, strict=True)
        if sample.frame.intent
        for phrase in (*own_pairs, *own)
    ).shared()
    # One caller can show that "can't pay" belongs to an intent. "Don't pay" takes two.
    phrases |= {t for words in familiar for _, t in negations(words) if t.startswith("<not>")}
    letters = {gram for word in vocabulary for gram in grams(word)}
    terms = sorted({UNKNOWN, *vocabulary, *phrases, *letters})
    rows = {term: row for row, term in enumerate(terms)}
    by_word = {
        word: [rows[term] for term in (*known([word], vocabulary), *grams(word)) if term in rows]
        for word in {word for sample in samples for word in sample.words}
    }
    seen = np.zeros((len(terms) + 1, int(targets.max()) + 1), np.uint32)
    columns, starts = [], [0]
    for sample, own_pairs, own, target in zip(samples, paired, said, targets.tolist(), strict=True):
        columns += [row for word in sample.words for row in by_word[word]]
        columns += [rows[pair] for pair in own_pairs if pair in rows]
        starts.append(len(columns))
        if sample.frame.intent:
            had = [row for term in own for row in by_word.get(term, ())]
            had += [rows[term] for term in own if term in rows]
            seen[[*had, -1], target] += 1  # once, however often a row is listed
    counts = csr_matrix((np.ones(len(columns)), columns, starts), (len(samples), len(terms)))
    counts.sum_duplicates()
    rarity = 1 + np.log((1 + len(samples)) / (1 + counts.getnnz(0)))
    rarity = _stored(rarity * [_LETTERS if term in letters else 1 for term in terms])
    lengths = np.sqrt(np.maximum(counts @ rarity.astype(float) ** 2, 1))
    features = counts.multiply(rarity[None]).multiply(1 / lengths[:, None]).tocsr()
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        # It takes many rare intents for a regression, and says so.
        warnings.filterwarnings("ignore", "The number of unique classes")
        svm = LinearSVC(tol=0.1, dual=True, random_state=0).fit(features, targets)
    weights, bias = svm.coef_.T, svm.intercept_
    if len(bias) == 1:  # for two classes, it fits only the second
        weights, bias = np.hstack([-weights, weights]), np.hstack([-bias, bias])
    usual = round(float(np.median(lengths) ** 2))
    weights = np.where(abs(weights) < _NEGLIGIBLE, 0, weights)
    return Classifier(terms, rarity, _stored(weights), _stored(bias), usual), WordUsage(terms, seen)


def _seen(sample: Sample, words: list[str], paired: list[str]) -> Iterator[str]:
    """Its words, pairs and negations. A word in a value counts only for that parameter."""
    for word, pair, label in zip(words, paired, sample.labels, strict=False):
        if label == OUTSIDE:
            yield from (word, pair)
        elif word != UNKNOWN:
            yield valued(label[1:], word)
    for at, term in negations(words):
        if sample.labels[at] == OUTSIDE:
            yield term


def _tagger(samples: Sequence[Sample], vocabulary: set[str]) -> Tagger:
    described = [cues(s.utterance, s.words, known(s.words, vocabulary)) for s in samples]
    names = sorted(
        Tally(
            (cue, sample.frame.caller)
            for sample, words in zip(samples, described, strict=True)
            for word in words
            for cue in word
        ).shared()
    )
    labels = sorted({OUTSIDE, *(label for sample in samples for label in sample.labels)})
    # CRFsuite gives its weights back as text, in which only numbers are sure to survive.
    rows, columns = ({name: str(n) for n, name in enumerate(some)} for some in (names, labels))
    trainer = pycrfsuite.Trainer(params=_CRF, verbose=False)
    for sample, words in zip(samples, described, strict=True):
        numbered = [[rows[cue] for cue in word if cue in rows] for word in words]
        trainer.append(numbered, [columns[label] for label in sample.labels])
    with tempfile.TemporaryDirectory() as folder:
        trainer.train(path := str(Path(folder, "model")))
        with (fitted := pycrfsuite.Tagger()).open(path):
            found = fitted.info()
    weights, transitions = np.zeros((len(names), len(labels))), np.zeros((len(labels),) * 2)
    for table, entries in ((weights, found.state_features), (transitions, found.transitions)):
        for (row, column), weight in entries.items():
            table[int(row), int(column)] = weight
    used = abs(weights).max(1, initial=0) >= _NEGLIGIBLE
    kept = [name for name, is_used in zip(names, used, strict=True) if is_used]
    return Tagger(labels, kept, _stored(weights[used]), _stored(transitions))


def _meanings(vectors: Floats, targets: Floats) -> Meanings:
    centres = np.array([vectors[targets == n].mean(0) for n in np.unique(targets)])
    covariance, _ = ledoit_wolf(vectors - centres[targets.astype(int)], assume_centered=True)
    spreads, directions = np.linalg.eigh(covariance)
    whitening = directions / np.sqrt(spreads + 0.1 * spreads.mean() + 1e-6)
    return Meanings(_stored(whitening), _stored(centres @ whitening), np.empty(0))


def with_sample_vector(reader: IntentReader, embeddings: Embeddings) -> IntentReader:
    sample = _stored(embedded(embeddings, [SAMPLE])[0])
    return replace(reader, meanings=reader.meanings and replace(reader.meanings, sample=sample))


def _stored(values: Floats) -> Floats:
    """As precise as the file keeps them, so that what is measured is what will run."""
    return values.astype(np.float16).astype(np.float32)
