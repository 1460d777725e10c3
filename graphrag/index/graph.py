"""The graph: passages on one side, entities on the other, and mentions between them."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from graphrag.index.arrays import Ints, Keys, Records, distinct, firsts, lookup, ranges, row_offsets
from graphrag.index.claims import BUILT_IN_RELATIONS, Claim, claims
from graphrag.index.mentions import MENTION, find_mentions, merge
from graphrag.index.names import Lexicon, Spans, name_keys, nameable, spot_names
from graphrag.index.passages import Batch
from graphrag.index.strings import Strings
from graphrag.index.tokens import tokenize
from graphrag.model import Document
from graphrag.workers import in_threads

ENTITY = np.dtype(
    [
        ("start", "i8"),  # its rows in `Graph.mentions`
        ("stop", "i8"),
        ("rarity", "f4"),  # 1 in two passages or fewer, falling with the logarithm to 0 in all
        ("clarity", "f4"),  # 1 if it stands for one document, less if for several
    ]
)


class Graph(NamedTuple):
    lexicon: Lexicon
    spellings: Strings
    entities: Records
    mentions: Records
    """By entity, and within that its own passages first."""
    by_passage: Ints
    """Positions in `mentions`, in order of passage."""
    passage_starts: Ints
    relations: Strings
    """The types of relation, which `mentions` gives by position. The built-in ones come first."""


class _Names(NamedTuple):
    keys: Keys
    prefixes: Keys
    spellings: list[str]


def build_graph(documents: Sequence[Document], owners: Ints, batches: Sequence[Batch]) -> Graph:
    given, claimed = _usable(list(claims(documents)))
    lexicon, spellings = _lexicon([claimed, *in_threads(_spot, batches, "Spotting names")])
    types = [*BUILT_IN_RELATIONS, *sorted({c.relation for c in given} - {*BUILT_IN_RELATIONS})]
    found = in_threads(partial(find_mentions, lexicon=lexicon), batches, "Linking")
    stated = _stated(given, lookup(lexicon.keys, claimed.keys), types, owners)
    rows = merge(np.concatenate([stated, *found]))
    rows["document"] = owners[rows["passage"]]

    count, names = len(lexicon.keys), rows["name"]
    once = rows.take(firsts(names, rows["document"]))
    frequency = np.bincount(once["name"], minlength=count)
    entities = np.zeros(count, ENTITY)
    entities["rarity"] = 1 - np.log(np.maximum(frequency - 1, 1)) / np.log(max(len(documents), 3))
    entities["clarity"] = np.maximum(np.bincount(once["name"], once["subject"], count), 1) ** -0.3

    # A word that is seldom written as a name, such as "film", counts only where it is.
    proper = np.bincount(once["name"], once["strength"], count) > 0.4 * frequency
    rows = rows.compress((rows["strength"] > 0.3) | proper[names] | (rows["subject"] > 0))
    order = rows["name"].astype(np.int64) << 8 | (100 - 100 * rows["subject"]).astype(np.int64)
    rows = rows.take(np.argsort(order, kind="stable"))
    starts = row_offsets(rows["name"], count)
    entities["start"], entities["stop"] = starts[:-1], starts[1:]
    by_passage = np.sort(rows["passage"].astype(np.int64) << 32 | np.arange(len(rows)))
    return Graph(
        lexicon,
        spellings,
        entities,
        rows,
        by_passage.astype(np.int32),
        row_offsets(rows["passage"], len(owners)),
        Strings.of(types),
    )


def _usable(given: list[Claim]) -> tuple[list[Claim], _Names]:
    """The claims whose strings can be names, and those names."""
    tokens = tokenize([claim.name for claim in given])
    spans = Spans(tokens.starts[:-1], np.diff(tokens.starts))
    usable = nameable(tokens, spans).tolist()
    kept = [
        replace(claim, is_target=False) if claim.is_target and not usable[at - 1] else claim
        for at, claim in enumerate(given)
        if usable[at]
    ]
    keys, prefixes = name_keys(tokens, spans.where(np.flatnonzero(usable)))
    return kept, _Names(keys, prefixes, [claim.name for claim in kept])


def _spot(batch: Batch) -> _Names:
    spans = spot_names(batch.tokens)
    keys, prefixes = name_keys(batch.tokens, spans)
    keys, first = np.unique(keys, return_index=True)
    return _Names(keys, prefixes, batch.tokens.spell(*spans.where(first)))


def _lexicon(sources: list[_Names]) -> tuple[Lexicon, Strings]:
    """Every name once, spelled as it was first met. The claimed ones are the first source."""
    keys, first = np.unique(np.concatenate([s.keys for s in sources]), return_index=True)
    spellings = [spelling for source in sources for spelling in source.spellings]
    prefixes = distinct(np.concatenate([source.prefixes for source in sources]))
    lexicon = Lexicon(keys, prefixes, claimed=first < len(sources[0].keys))
    return lexicon, Strings.of([spellings[at] for at in first.tolist()])


def _stated(given: list[Claim], names: Ints, types: list[str], owners: Ints) -> Records:
    """The claims as mentions: a document's own names in each passage, the others in its first."""
    number = {relation: at for at, relation in enumerate(types)}
    documents = np.array([claim.document for claim in given], np.int64)
    rows = np.zeros(len(given), MENTION)
    rows["name"], rows["strength"] = names, 1
    rows["passage"] = np.searchsorted(owners, documents)
    rows["relation"] = [number[claim.relation] for claim in given]
    rows["subject"] = [claim.subject for claim in given]

    # A relation is also a fact about its source's own document, wherever it was stated.
    targets = np.flatnonzero([claim.is_target for claim in given])
    home = np.full(names.max(initial=0) + 1, -1)
    titled = rows.compress(rows["subject"] == 1)
    np.maximum.at(home, titled["name"], titled["passage"])
    lent = rows.take(targets)
    lent["passage"] = home[names[targets - 1]]

    passages = np.searchsorted(owners, documents, side="right") - rows["passage"]
    copies = np.where(rows["subject"] > 0, passages, 1)
    spread = rows.repeat(copies)
    spread["passage"] = ranges(rows["passage"], copies)
    return np.concatenate([spread, lent.compress(lent["passage"] >= 0)])
