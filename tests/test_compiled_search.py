"""The compiled search, with bounds checks on, equals the plain one on seeded random corpora."""

import random
import sys

import numpy as np
import pytest
from msgspec.structs import replace
from plain_matching import Corpus, Question
from plain_search import score_documents, signals_of, walk
from support import random_corpus, run

from graphrag import Document, Index, Profile
from graphrag.search.signals import SIGNALS
from graphrag.search.weights import relation_weights, signal_weights


def varied_corpus(seed):
    """With long pages, headings, copies, namesakes, hubs, links, and questions with typos."""
    draw = random.Random(seed)
    documents, queries = random_corpus(seed, size=140, questions=8)
    pool = list(documents)
    for n, d in enumerate(pool):
        text = (
            d.text + " By Acme Works." * (n % 3 > 0 and bool(d.text)) + " See Zed." * (n % 10 == 1)
        )
        if n % 20 == 0:
            text += "".join(f"\n\n## {o.text[3:16]}\n\n{o.text}" for o in draw.sample(pool, 40))
        links = tuple(o.id for o in draw.sample(pool, n % 5 == 0))
        documents[n] = replace(d, text=text, links=links, aliases=(d.text[3:9],))
    for n, d in enumerate(draw.sample([d for d in documents if d.text], 6)):
        documents += [replace(d, id=f"copy{n}"), Document(f"namesake{n}", d.title, pool[n].text)]
    for n, d in enumerate(documents[10:16]):
        other = documents[n + 30]
        documents[n + 10] = replace(d, text=f"{d.text} Ask {other.title}.")
        documents[n + 30] = replace(other, text=f"{other.text} Ask {d.title}.")
    if seed % 2:  # a manual
        documents[::2] = [replace(d, title=f"{d.title} explained") for d in documents[::2]]
    if seed > 3:  # nothing is stated
        documents = [replace(d, relations=(), links=()) for d in documents]
    texts = [query.query for query in queries]
    texts += [
        f"{a.title} or {b.title} of Acme Works" for a, b in zip(pool[:2], pool[10:], strict=False)
    ]
    texts += [f"{d.text[3:23]} {d.title[:-1]} {d.text[3:8]}" for d in draw.sample(documents, 4)]
    return documents, [*texts, documents[-2].title, "nothing", ""]


def compare(seed):
    """Returns the signals that were not 0 throughout."""
    documents, texts = varied_corpus(seed)
    index, draw = Index.build(documents), np.random.default_rng(seed)
    tables, corpus, seen = index.tables, Corpus(index.tables), set()
    profile = Profile(
        signals={signal: draw.uniform(0.5, 2) for signal in SIGNALS},
        relation_weights={"uses": 1.5, "shares": 0.3, "links_to": 2},
        encoder="random" if seed % 3 == 1 else None,
    )
    where = {"id": [d.id for d in documents if draw.random() < 0.7]} if seed % 3 == 2 else None
    job = index.job([profile], profile, 10, where)
    weights = dict(zip(SIGNALS, signal_weights(profile), strict=True))
    by_relation = relation_weights(profile, tables.graph.relations.all())
    for text in texts:
        analysed, _ = index.analyser.analyse([text])
        meanings = draw.random((1, len(tables.owners) if profile.encoder else 0), np.float32)
        [(steps, signals)] = index.engine.candidates(job, analysed, meanings)

        allowed, similarities = (
            job.allowed if where else None,
            meanings[0] if profile.encoder else None,
        )
        plain = walk(Question(corpus, analysed, allowed, similarities))
        number = {id(step): at for at, step in enumerate(plain)}
        shape = [(step.passage, number.get(id(step.parent), -1)) for step in plain]
        assert steps[["passage", "parent"]].tolist() == shape, text
        for step, row in zip(plain, signals.tolist(), strict=True):
            values = signals_of(step)
            assert dict(zip(SIGNALS, row, strict=True)) == pytest.approx(values, abs=1e-4), text
            seen |= {signal for signal, value in values.items() if value}

        scores = score_documents(plain, weights, by_relation)
        [[hits]] = index.engine.search(job, analysed, meanings).hits
        hits = [hit for hit in hits if hit["document"] >= 0]
        found = [float(hit["score"]) for hit in hits]
        assert found == pytest.approx(sorted(scores.values())[:-11:-1], abs=1e-4)
        assert found == pytest.approx([scores[hit["document"]] for hit in hits], abs=1e-4)
    return seen


def test_the_compiled_search_is_the_plain_one(tmp_path):
    """In a process of its own, since numba's cache does not tell checked code from unchecked."""
    run(sys.executable, __file__, env={"NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": str(tmp_path)})


if __name__ == "__main__":
    assert set().union(*map(compare, range(6))) == set(SIGNALS)
