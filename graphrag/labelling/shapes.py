"""How a question is put, whatever it is about. Retrievers often differ by shape."""

import re
from collections.abc import Sequence

import numpy as np

from graphrag.arrays import Ints, offsets
from graphrag.search.questions import Questions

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


def shapes_of(texts: Sequence[str], questions: Questions, found: Ints) -> list[list[str]]:
    """Each text's shapes. `found` has a row for each text: its best documents, padded with -1."""
    entities = np.diff(offsets(questions.names["certainty"] >= _SURE_NAME)[questions.name_starts])
    shapes = list(map(written_shapes, texts))
    for at in np.flatnonzero(entities >= 2):
        shapes[at].append(TWO_ENTITIES)
    for at in np.flatnonzero(found[:, 0] < 0):
        shapes[at].append(NO_MATCH)
    return shapes


def written_shapes(text: str) -> list[str]:
    """The shapes that need no index. A statement or a long paste may have none."""
    length = len(_WORD.findall(text))
    asks = _QUESTION_MARK.search(text) or _QUESTION_WORD.match(text)
    shapes = [IDENTIFIER] if _IDENTIFIER.search(text) else []
    if asks and length >= _FEWEST_QUESTION_WORDS:
        return [FULL_QUESTION, *shapes]
    if length <= _MOST_KEYWORDS and not shapes and not _SENTENCE_END.search(text):
        return [KEYWORDS]
    return shapes
