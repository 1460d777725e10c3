"""Every number that shapes a search, other than the fitted weights in weights.json.

A *priority* decides which candidates are worth a look. No profile affects it, so one set of
candidates serves every profile. Text scores in it are shares of the question's best BM25 score.
"""

from typing import Final

# The words of a question.
UBIQUITOUS_SHARE: Final = 0.8
UBIQUITOUS_COUNT: Final = 500
"""A term in more passages than both of these is passed over when the question has a rarer one."""
MOST_TERMS: Final = 1024
"""A question with more distinct terms than this is searched by its rarest."""
BURSTINESS_EXPONENT: Final = 0.2
"""A term counts by this power of its mean count in the passages that hold it."""
STOP_WORD_WEIGHT: Final = 0.3
"""Of a word on the stop list of a language other than English. Those lists are too long to obey.
Also of an English stop word that is a keyword, and the subject of some page."""
OTHER_MARKS_WEIGHT: Final = 0.5
"""Of a word with other accents or tones, when the question shows that its writer types them."""
SHORTEST_TYPO: Final = 4
SHORTEST_DOUBLE_TYPO: Final = 8
"""Letters that an unknown word needs to reach words one edit away, and two."""
TYPO_WEIGHT: Final = 0.8
"""For each edit."""
SHORTEST_PART: Final = 4
"""Letters in a part of a compound, or in the start that two forms of a word share."""
LONGEST_ENDING: Final = 4
"""Letters that may be cut from an unknown word to find its other forms."""
FORM_WEIGHT: Final = 0.5
"""Of another form of an unknown word, a part of it, or a compound that holds it."""
MOST_SUBSTITUTES: Final = 8
"""Words that may stand in for one of the question's."""

# The names in a question.
LEAST_ENTITY_IDF: Final = 0.02
"""Below this an entity is in nearly every document, and naming it tells nothing."""
COMMON_ENTITY_IDF: Final = 0.25
"""Below this an entity's pull falls in proportion, to none."""
HUB_PASSAGES: Final = 200
"""A name in more passages than this, plus the square root of their number, matches only its own."""
ANCHORING: Final = (0.3, 0.7)
"""As the best-named document's `naming` rises through this range, `unnamed` falls from 1 to 0, and
`anchored`, the trust in links, rises to 1 ..."""
LEAST_ANCHORED: Final = 0.4
"""... from this."""
RARE_NAME: Final = 0.55
"""The certainty times idf from which a name is worth a whole beam search."""

# Where paths start.
STARTS: Final = 30
"""Documents, or top-k if that is more. So up to this depth a smaller k gives a prefix."""
START_NAMED: Final = 0.6
START_MEANING: Final = 1.0
"""What being named, and similarity by an encoder, add to a start's priority."""
COPY_PENALTY: Final = 1.0
"""What a start loses for being a copy of a better one."""

# The beam search. Each tuple is for paths of one, two and three documents.
LONGEST_PATH: Final = 4
BEAM_WIDTHS: Final = (8, 4, 2)
"""How many paths are extended, ..."""
BEAM_MARGINS: Final = (0.45, 0.15, 0.05)
"""... if their priority is this close to the best one's (with an encoder, however far), ..."""
UNLINKED_STEPS: Final = (4, 3, 3)
"""... each to how many of the best starts, linked or not (a comparison has no link), ..."""
LINKED_STEPS: Final = (8, 4, 4)
"""... and along how many other links."""
BEAM_GRAIN: Final = 2.0**-10
"""Priorities are rounded to this, so that A then B ties with B then A whatever the last bits."""
STEP_NAMED: Final = 0.4
STEP_MEANING: Final = 0.5
STEP_LINK: Final = 0.4
"""What a step adds to its path's priority, beside its `words`. The last two also choose links."""

# Links.
MOST_PARTNERS: Final = 32
"""Passages that one entity leads to."""
MOST_SHARERS: Final = 32
"""An entity in more passages than this leads only to those that it stands for."""
FEW_PARTNERS: Final = 8
"""One in more than this leads to a passage that merely holds it only if a term matches too."""
MOST_LINKS: Final = 4096
"""From one passage."""
HOME_SUBJECT: Final = 0.85
"""An entity with a mention of a higher `subject` has a document of its own."""
DIRECT_SUBJECT: Final = 0.5
"""A link is direct if its two ends together are this surely about its entity."""
SURELY_ASKED: Final = 0.4
"""A name in the question is no bridge if it is this certain, and a poorer one if it is less so."""
PULL_SHARED: Final = 0.6
PULL_HOME: Final = 0.8
"""A link's priority for each unit of its entity's idf, and for leading to its own document."""
LEAST_LINK_PRIORITY: Final = 0.1
TRUST_BY_PAGE_KIND: Final = (1.0, 0.7, 0.2)
"""The factor on a link that no one stated, for the kind of page at each of its ends. The pages of
a manual share names all the time, and a question about one seldom needs the other."""
LINKED_PATH: Final = 0.1
"""A hit whose path part is above this owes its rank to its links. A reranker reads it together with
the other passages of its path, and a budget keeps the sentences that make the links."""

# The value of a sentence within a budget. budget.py has the formula.
DOCUMENT: Final = 4.5
DOCUMENT_IF_SHORT: Final = 5.5
IF_SHORT: Final = 3.0
PROXIMITY: Final = 1.0
PROXIMITY_IF_LONG: Final = 8.0
PROXIMITY_REACH: Final = 600.0
"""The characters over which a term's weight falls by a factor of e."""
PASSAGE_MEANING: Final = 4.0
"""What similarity by an encoder adds to `passage`."""
BUDGET_DOCUMENTS: Final = 10
"""That are ranked, or top-k if that is more."""
MORE_CANDIDATES: Final = 2
"""Passages that are read, beyond one for each document and twice what the budget holds."""

# The reranker.
RERANKED: Final = 15
"""Hits that it reads for each question, whatever top-k is."""
RERANKER_WEIGHT: Final = 0.06
RERANKER_WEIGHT_WITH_ENCODER: Final = 0.03
"""For each unit of its logit."""
