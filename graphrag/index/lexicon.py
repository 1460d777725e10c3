"""Collecting a corpus's names: those that its documents claim, and those spotted in its text."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from graphrag.index.arrays import Keys, distinct
from graphrag.index.claims import Claim
from graphrag.index.names import Lexicon, Spans, name_keys, nameable, spot_names
from graphrag.index.strings import Strings
from graphrag.index.tokens import Tokens, tokenize
from graphrag.index.words import Vocabulary


class Names(NamedTuple):
    keys: Keys
    prefixes: Keys
    spellings: Strings


def claimed_names(claims: Sequence[Claim], known: Vocabulary) -> tuple[list[Claim], Names]:
    """The claims whose strings can be names, and a name for each of them."""
    tokens = tokenize([claim.name for claim in claims], known)
    spans = Spans(tokens.starts[:-1], np.diff(tokens.starts))
    usable = nameable(tokens, spans).tolist()
    kept = [
        replace(claim, is_target=False) if claim.is_target and not usable[at - 1] else claim
        for at, claim in enumerate(claims)
        if usable[at]
    ]
    keys, prefixes = name_keys(tokens, spans.where(np.flatnonzero(usable)))
    return kept, Names(keys, prefixes, Strings.of([claim.name for claim in kept]))


def spotted_names(tokens: Tokens) -> Names:
    spans = spot_names(tokens)
    keys, prefixes = name_keys(tokens, spans)
    keys, first = np.unique(keys, return_index=True)
    return Names(keys, prefixes, Strings.of(tokens.spell(*spans.where(first))))


def build_lexicon(claimed: Names, spotted: Sequence[Names]) -> tuple[Lexicon, Strings]:
    """Every name once, spelled as it was first met."""
    keys, prefixes, spellings = zip(claimed, *spotted, strict=True)
    names, first = np.unique(np.concatenate(keys), return_index=True)
    lexicon = Lexicon(names, distinct(np.concatenate(prefixes)), first < len(claimed.keys))
    return lexicon, Strings.joined(spellings).select(first)
