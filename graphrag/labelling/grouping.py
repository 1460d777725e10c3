"""Proposing scopes for questions: a cluster by topic, and tags by how each question is put."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

import numpy as np
from msgspec.structs import replace
from threadpoolctl import threadpool_limits

from graphrag.arrays import Floats, Ints, offsets
from graphrag.labelling.clustering import cluster_vectors, name_topics, topic_vectors
from graphrag.model import Profile, Query
from graphrag.search.batch import search_profiles
from graphrag.search.index import Index
from graphrag.search.questions import Questions

SMALLEST_GROUP = 12
"""Different questions. With fewer, a scope's gate can tell hardly anything."""
SMALLEST_GROUP_OF_FEW = 8
"""A set too small for three groups of `SMALLEST_GROUP` gets smaller ones, down to this."""
_TOP_HITS = 5
"""A question is too short to share words with others on its topic, but its best hits do."""

KEYWORDS = "keywords"
FULL_QUESTION = "full-question"
IDENTIFIER = "identifier-or-error"
TWO_ENTITIES = "two-entities"
NO_MATCH = "matches-nothing"

_MOST_KEYWORDS = 6
_FEWEST_QUESTION_WORDS = 3
_SURE_NAME = 0.9
"""The least certainty, as the index has it, at which some words count as naming an entity."""

# A word, or two characters of a script that has no spaces.
_WORD = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]{1,2}|[^\s\u3040-\u30ff\u3400-\u9fff]+")
_SENTENCE_END = re.compile(r"[.!\u3002]\s*$")
_QUESTION_MARK = re.compile(r"\?(?!\w)|[\uff1f\u061f\u00bf]")
_QUESTION_WORD = re.compile(
    r"""(?ix) \W* (?:
        how | what | why | when | where | which | who | whom | whose
      | is | are | was | were | do | does | did | can | could | should | would
      | wie | warum | wann | wo | welche[mnrs]? | wer | hoe | wat | waarom
      | comment\ \w+(?:er|ir|re) | pourquoi | quel(?:le)?s? | c[oó]mo | qu[eé] | cu[aá]l | d[oó]nde
      | как | что | почему | где | كيف | ماذا | لماذا | هل
    ) \b"""
)
_IDENTIFIER = re.compile(
    r"""(?x)
        [^\W_]_+[^\W_]                                  # max_retries
      | \b[a-z]{2,}[A-Z][a-z]                           # getUser
      | \b[A-Za-z]{2,}(?:\.|::)[a-z]{2,}                # os.path, std::vector
      | \w\(\) | `[^`\s][^`]{0,80}`                     # close(), `ls`
      | (?<!\S)--[a-z] | (?<!\S)~?/[\w.-]{1,80}/        # --force, /etc/hosts
      | \b[A-Z]{1,8}-?\d{4,} | \b[A-Z]{3,8}-\d{3}\b     # INC-2041, E1101, JIRA-123
      | \b0x[\da-fA-F]{2} | \b\d+\.\d+\.\d              # 0x80070005, 1.2.3
      | [A-Za-z](?:Error|Exception)\b | \bTraceback\b
      | \bE(?:CONN|NO[EST][NPD]|ACCES\b|PERM\b|ADDR|TIMEDOUT|PIPE\b|EXIST\b)
      | (?i: \b(?:error|fatal|panic|exception|warning): | \b(?:error|http|status|code)\ \d{3,}
           | \b[45]\d\d\ (?:error|bad|not\ found|forbidden|unauthorized|internal|service|gateway)
           | \b(?:permission\ denied|connection\ refused|segmentation\ fault|no\ such\ file) )
    """
)


def group(queries: Sequence[Query], index: Index) -> list[Query]:
    """The queries, in their order, with a cluster where they had none and with tags by form.

    All that they had stays. A label that was only a position becomes the query's own, so that the
    file can be sorted. The order of the queries changes nothing. A repeat counts once, but the same
    words with another filter or history are another question.
    """
    if not queries:
        return []
    keys = [query.key() for query in queries]
    conversations = _conversations(keys, queries)
    smallest = max(min(SMALLEST_GROUP, len(conversations) // 3), SMALLEST_GROUP_OF_FEW)

    texts = sorted({*conversations.values(), *(query.query for query in queries)})
    [hits], _ = search_profiles(index, texts, [Profile()], Profile(), _TOP_HITS)
    found = hits["document"]
    questions, _ = index.analyser.analyse(texts)

    own = sorted((key, q.cluster) for key, q in zip(keys, queries, strict=True) if q.cluster)
    # On such small matrices, threads cost time, and their number could change the order of a sum.
    with threadpool_limits(1):
        by_text = dict(zip(texts, topic_vectors(index.tables, questions, found), strict=True))
        vectors = {key: by_text[text] for key, text in conversations.items()}
        clusters, topics = _propose_clusters(dict(own), vectors, smallest)
    worded = [[conversations[key] for key in topic] for topic in topics]
    names = name_topics(worded, list(conversations.values()), (name for _, name in own))
    clusters |= {key: name for name, topic in zip(names, topics, strict=True) for key in topic}

    tags = dict(zip(texts, _tags_of(texts, questions, found), strict=True))
    useful = _useful_tags(zip(keys, (tags[q.query] for q in queries), strict=True), smallest)
    return [
        replace(
            query,
            cluster=query.cluster or clusters.get(key),
            tags=_with_tags(query.tags, [tag for tag in tags[query.query] if tag in useful]),
            numbered=False,
        )
        for key, query in zip(keys, queries, strict=True)
    ]


def _conversations(keys: list[str], queries: Sequence[Query]) -> dict[str, str]:
    """By key, each question after its history, from which "And for teams?" takes its topic."""
    texts = (" ".join([*query.history, query.query]) for query in queries)
    return {key: text for text, key in sorted(zip(texts, keys, strict=True))}


def _propose_clusters(
    own: dict[str, str], vectors: dict[str, Floats], smallest: int
) -> tuple[dict[str, str], list[list[str]]]:
    """By `Query.key`: the user's clusters, extended to their topics, and the rest in new topics."""
    clusters = dict(own)
    for topic in _topics(vectors, smallest) if own else []:
        for name, count in Counter(own[key] for key in topic if key in own).most_common(1):
            if count > len(topic) / 2:
                clusters |= {key: name for key in topic if key not in own}

    topics = _topics({key: v for key, v in vectors.items() if key not in clusters}, smallest)
    repeats_overall_scope = len(topics) == 1 and not own
    return clusters, [] if repeats_overall_scope else topics


def _topics(vectors: dict[str, Floats], smallest: int) -> list[list[str]]:
    """The keys by topic, largest first. A question that shares no term with another is in none."""
    keys = [key for key, vector in vectors.items() if vector.any()]
    if len(keys) < smallest:
        return []
    numbers = cluster_vectors(np.array([vectors[key] for key in keys]), smallest)
    topics = [[keys[at] for at in np.flatnonzero(numbers == n)] for n in np.unique(numbers)]
    return sorted(topics, key=lambda topic: (-len(topic), topic[0]))


def _tags_of(texts: Sequence[str], questions: Questions, found: Ints) -> list[list[str]]:
    """Each text's tags. `found` has a row for each text: its best documents, padded with -1."""
    entities = np.diff(offsets(questions.names["certainty"] >= _SURE_NAME)[questions.name_starts])
    tags = list(map(tags_by_wording, texts))
    for at in np.flatnonzero(entities >= 2):
        tags[at].append(TWO_ENTITIES)
    for at in np.flatnonzero(found[:, 0] < 0):
        tags[at].append(NO_MATCH)
    return tags


def tags_by_wording(text: str) -> list[str]:
    """The tags that need no index. A statement or a long paste may have none."""
    length = len(_WORD.findall(text))
    asks = _QUESTION_MARK.search(text) or _QUESTION_WORD.match(text)
    tags = [IDENTIFIER] if _IDENTIFIER.search(text) else []
    if asks and length >= _FEWEST_QUESTION_WORDS:
        return [FULL_QUESTION, *tags]
    if length <= _MOST_KEYWORDS and not tags and not _SENTENCE_END.search(text):
        return [KEYWORDS]
    return tags


def _useful_tags(tags: Iterable[tuple[str, list[str]]], smallest: int) -> set[str]:
    """Given each query's key and tags, those that enough questions have, but not all.

    A question that matches nothing is always worth a tag.
    """
    by_key = defaultdict(set)
    for key, each in tags:
        by_key[key].update(each)
    counts = Counter(tag for each in by_key.values() for tag in each)
    return {NO_MATCH, *(tag for tag, count in counts.items() if smallest <= count < len(by_key))}


def _with_tags(own: tuple[str, ...], proposed: list[str]) -> tuple[str, ...]:
    present = {tag.casefold() for tag in own}
    return (*own, *(tag for tag in proposed if tag not in present))
