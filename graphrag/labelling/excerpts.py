"""Choosing the passages that a model writes questions about: singly, and in linked pairs."""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from graphrag.arrays import Ints
from graphrag.index.corpus import Tables
from graphrag.index.graph import OWN_NAME
from graphrag.text.names import SURE
from graphrag.text.words import hash_text

_SENTENCE = r"[^\s][^\n]*?(?:[.!?](?:\s|$)|[。\n]|$)"  # for Python and for polars
_RECURRING = 3
"""A sentence that stands in this many documents is boilerplate: a footer, a menu or a notice."""
_SENTENCE_BYTES = 30
"""Anything shorter is a heading, a link or a line of code. It is neither boilerplate nor prose."""
_LEAST_PROSE_BYTES = 60
_MOST_SHARERS = 3  # documents; a name that more of them mention is no link between two


class Excerpt(NamedTuple):
    """A passage of the index."""

    number: int
    document: str
    title: str
    start: int
    text: str
    boilerplate: list[tuple[int, int]]
    """The stretches of its text that no question should be about."""

    def shown(self) -> str:
        """The text without its boilerplate."""
        bounds = [0, *(at for stretch in self.boilerplate for at in stretch), len(self.text)]
        parts = (self.text[start:end] for start, end in zip(bounds[::2], bounds[1::2], strict=True))
        return "\n".join(part.strip() for part in parts if part.strip())


class Source(NamedTuple):
    """What one question is written from."""

    excerpts: tuple[Excerpt, ...]
    link: str = ""
    """For two passages, the name that ties them."""


class Excerpts:
    """The same documents and seed give the same passages, in the same order."""

    def __init__(self, tables: Tables, seed: int = 0) -> None:
        self._tables, self._seed = tables, seed
        copies, documents = tables.passages["copies"], tables.passages["document"]
        self._pages = np.where(copies >= 0, -1 - copies, documents)
        """For each passage, a number that its document shares only with its copies."""
        self._is_usable, self._recurring = self._find_prose()

    def singles(self) -> Iterator[Source]:
        """Every document gives one passage before any gives a second."""
        usable = pl.DataFrame({"passage": np.flatnonzero(self._is_usable)})
        ordered = (
            usable.with_columns(page=self._pages[self._is_usable], luck=self._luck[self._is_usable])
            .sort("luck", "passage")
            .sort(pl.int_range(pl.len()).over("page"), maintain_order=True)
        )
        return (Source((self._excerpt(passage),)) for passage in ordered["passage"])

    def pairs(self) -> Iterator[Source]:
        """A passage that names another document, or links to it, and that document's opening.

        After those come two passages that share a rare name. A name gives one pair, so that no
        hub of the graph gives them all.
        """
        rows = self._tables.graph.mentions
        rows = rows.compress(self._is_usable[rows["passage"]] & (rows["strength"] >= SURE))
        mentions = pl.DataFrame(
            {
                "name": rows["name"].copy(),
                "passage": rows["passage"].copy(),
                "page": self._pages[rows["passage"]],
                "luck": self._luck[rows["passage"]],
                "is_own": rows["subject"] > OWN_NAME,
                "is_stated_here": rows["stated_in"] < 0,
            }
        ).filter("is_stated_here")
        is_own, pages = pl.col("is_own"), pl.col("page").n_unique().over("name")
        targets = (
            mentions.filter(is_own.any().over("name") | (pages <= _MOST_SHARERS))
            .sort(~is_own, "passage")
            .unique("name", keep="first")
        )
        pairs = (
            mentions.filter(~is_own)
            .join(targets, on="name", suffix="_to")
            .filter(pl.col("page") != pl.col("page_to"))
            .sort(~pl.col("is_own_to"), pl.col("luck") ^ pl.col("luck_to"), "name", "passage")
            .unique("name", keep="first", maintain_order=True)
        )
        spelling, linked = self._tables.graph.spellings.reader(), set()
        for name, *passages in pairs.select("name", "passage", "passage_to").iter_rows():
            if (both := frozenset(self._pages[passages].tolist())) not in linked:
                linked.add(both)
                yield Source(tuple(map(self._excerpt, passages)), spelling(name))

    @cached_property
    def _luck(self) -> Ints:
        """A random number for each passage, which other documents do not change."""
        ids, passages = self._tables.ids.all(), self._tables.passages
        places = zip(passages["document"].tolist(), passages["start"].tolist(), strict=True)
        hashes = (hash_text(f"{ids[at]} {start}", self._seed) for at, start in places)
        return np.array([number >> 1 for number in hashes], np.int64)

    def _find_prose(self) -> tuple[np.ndarray, set[str]]:
        """Which passages have enough sentences of their own, and the sentences that recur.

        A line that is a document's title belongs to a table of contents, and is no prose.
        """
        tables, text = self._tables, pl.col("text")
        numbers = np.arange(len(tables.owners))
        texts = pl.Series(tables.texts.join(numbers, numbers + 1), dtype=pl.String)
        sentences = (
            pl.DataFrame({"passage": numbers, "page": self._pages, "text": texts})
            .with_columns(text.str.extract_all(_SENTENCE))
            .explode("text")
            .with_columns(text.str.strip_chars())
            .filter(text.str.len_bytes() >= _SENTENCE_BYTES)
            .with_columns(recurs=pl.col("page").n_unique().over("text") >= _RECURRING)
        )
        is_title = text.str.strip_chars_start("#-*0123456789. ").is_in(tables.titles.all())
        prose = sentences.filter(~pl.col("recurs"), ~is_title)
        lengths = prose["text"].str.len_bytes().to_numpy()
        sizes = np.bincount(prose["passage"].to_numpy(), lengths, len(numbers))
        return sizes >= _LEAST_PROSE_BYTES, set(sentences.filter("recurs")["text"].unique())

    def _excerpt(self, number: int) -> Excerpt:
        tables, at = self._tables, np.array([number])
        [text], owner = tables.texts.join(at, at + 1), tables.owners[at]
        [id_], [title] = tables.ids.take(owner), tables.titles.take(owner)
        recurring = (s for s in re.finditer(_SENTENCE, text) if s[0].strip() in self._recurring)
        start = int(tables.passages["start"][number])
        return Excerpt(number, id_, title, start, text, [found.span() for found in recurring])
