"""Collecting a corpus's names: those that its documents claim, and those spotted in its text."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from graphrag.arrays import Ints, Keys, Strings, distinct, lookup, read_only, row_offsets
from graphrag.index.claims import Claim
from graphrag.text.names import Lexicon, Spans, name_keys, nameable, spot_names
from graphrag.text.tokens import Places, Tokens, tokenize
from graphrag.text.words import Words


class Names(NamedTuple):
    keys: Keys
    prefixes: Keys
    spellings: Strings


def claimed_names(claims: Sequence[Claim], words: Words) -> tuple[list[Claim], Names]:
    """The claims whose strings can be names, and a name for each of them."""
    tokens, _ = tokenize([claim.name for claim in claims], words)
    spans = Spans(tokens.starts[:-1], np.diff(tokens.starts))
    usable = nameable(tokens, spans).tolist()
    kept = [
        replace(claim, is_target=False) if claim.is_target and not usable[at - 1] else claim
        for at, claim in enumerate(claims)
        if usable[at]
    ]
    keys, prefixes = name_keys(tokens, spans.where(np.flatnonzero(usable)))
    return kept, Names(keys, prefixes, Strings.of([claim.name for claim in kept]))


def spotted_names(tokens: Tokens, places: Places, texts: Sequence[str]) -> Names:
    spans = spot_names(tokens)
    keys, prefixes = name_keys(tokens, spans)
    keys, first = np.unique(keys, return_index=True)
    starts, lengths = spans.where(first)
    written = zip(
        tokens.texts[starts].tolist(),
        places.starts[starts].tolist(),
        places.ends[starts + lengths - 1].tolist(),
        strict=True,
    )
    spellings = [" ".join(texts[text][start:end].split()) for text, start, end in written]
    return Names(keys, prefixes, Strings.of(spellings))


def build_lexicon(claimed: Names, spotted: Sequence[Names]) -> tuple[Lexicon, Strings]:
    """Every name once, spelled as it was first met."""
    keys, prefixes, spellings = zip(claimed, *spotted, strict=True)
    names, first = np.unique(np.concatenate(keys), return_index=True)
    leading = distinct(np.concatenate(prefixes))
    arrays = (
        names,
        leading,
        _buckets(leading),
        lookup(names, leading).astype(np.int32),
        first < len(claimed.keys),
    )
    return Lexicon._make(map(read_only, arrays)), Strings.joined(spellings).select(first)


def _buckets(keys: Keys) -> Ints:
    """Keys are hashes, so with twice as many buckets most have one to themselves."""
    count = 2 * len(keys) + 1
    return row_offsets((keys >> 32).astype(np.int64) * count >> 32, count).astype(np.int32)
