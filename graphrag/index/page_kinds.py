"""Whether a corpus reads like a manual, whose titles describe topics rather than name things."""

from collections.abc import Sequence

from graphrag.index.claims import LONGEST_NAMING_TITLE, without_qualifier
from graphrag.model import Document
from graphrag.text.pieces import JOINERS, STOP_WORDS

ENTRY, THING_IN_MANUAL, TOPIC_IN_MANUAL = range(3)
_TOPICS_OF_A_MANUAL = 1 / 3  # the least share of its pages
_SHORTEST_DESCRIPTION = 3  # words


def page_kinds(documents: Sequence[Document]) -> list[int]:
    """Among titles that are names, the few that look like descriptions are likely names too."""
    topics = [_describes_topic(document.title) for document in documents]
    if sum(topics) < _TOPICS_OF_A_MANUAL * len(topics):
        return [ENTRY] * len(topics)
    return [TOPIC_IN_MANUAL if is_topic else THING_IN_MANUAL for is_topic in topics]


def _describes_topic(title: str) -> bool:
    """As "Changing the picture size" does, and "Bank of England" does not."""
    words = without_qualifier(title).split()
    if len(words) < _SHORTEST_DESCRIPTION or title.islower():
        return False
    is_prose = any(len(word) > 3 and word.islower() and word not in STOP_WORDS for word in words)
    is_task = words[0].endswith("ing") and words[1].lower() in STOP_WORDS - JOINERS
    return is_prose or is_task or len(words) > LONGEST_NAMING_TITLE or title.endswith("?")
