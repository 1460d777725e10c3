"""For the plain search: what a question, and a step of a path, have in common with a passage."""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cached_property
from types import SimpleNamespace

from graphrag.index.postings import FULL_WEIGHT
from graphrag.search import constants as c
from graphrag.text.passages import CONTEXT, OTHER_NAMES, TITLE

MENTIONS, SHARES = 0, 1
ABOVE_TEXT = {TITLE, CONTEXT, OTHER_NAMES}


def records(array):
    return [SimpleNamespace(**dict(zip(array.dtype.names, r, strict=True))) for r in array.tolist()]


def bits(number):
    return {at for at in range(64) if number >> at & 1}


def ramp(value, low, high):
    return min(max((value - low) / (high - low), 0), 1)


def specificity(entity):
    return min(entity.idf / c.COMMON_ENTITY_IDF, 1)


class Corpus:
    """An index's tables as lists and dicts."""

    def __init__(self, tables):
        self.tables, self.passages = tables, records(tables.passages)
        self.entities, mentions = records(tables.graph.entities), records(tables.graph.mentions)
        for mention in mentions:
            mention.segments, mention.entity = bits(mention.segments), self.entities[mention.name]
        for entity in self.entities:
            entity.mentions = mentions[entity.start : entity.stop]
        self.mentions_in = defaultdict(list)
        for row in tables.graph.by_passage:
            self.mentions_in[mentions[row].passage].append(mentions[row])

    def postings(self, term):
        postings = self.tables.postings
        return [
            SimpleNamespace(
                passage=int(postings.passages[row]),
                weight=int(postings.weights[row]),
                segments=bits(int(postings.segments[row])),
                positions=postings.positions[slice(*postings.position_starts[row:][:2])].tolist(),
            )
            for row in range(postings.starts[term], postings.starts[term + 1])
        ]


class Question:
    """What each passage has in common with one question."""

    def __init__(self, corpus, analysed, allowed=None, similarities=None):
        self.corpus, self.allowed, self.similarities = corpus, allowed, similarities
        self.terms, variants = records(analysed.terms), records(analysed.variants)
        self.total_idf = sum(term.idf for term in self.terms)
        self.matches = defaultdict(dict)  # by passage, then by the term's place in the question
        for place, term in enumerate(self.terms):
            term.variants, term.counts = variants[term.first : term.stop], Counter()
            for variant in term.variants:
                for match in corpus.postings(variant.term):
                    match.fit, match.share = (
                        variant.weight,
                        variant.weight * term.idf / self.total_idf,
                    )
                    match.weight *= term.idf * variant.weight / FULL_WEIGHT
                    term.counts[self.document(match.passage)] += match.fit * len(match.positions)
                    if self.allows(match.passage):
                        rival = self.matches[match.passage].get(place, match)
                        self.matches[match.passage][place] = max(
                            rival, match, key=lambda m: m.weight
                        )
        self.best_bm25 = max(
            [sum(m.weight for m in own.values()) for own in self.matches.values()], default=1e-9
        )

        self.asked = dict(analysed.names.tolist())
        self.names = defaultdict(list)  # by passage: its mentions of the question's entities
        hub = c.HUB_PASSAGES + math.sqrt(len(corpus.passages))
        for name in self.asked:
            mentions = corpus.entities[name].mentions
            for mention in filter(self.sees, mentions):
                if mention.subject or len(mentions) <= hub:
                    self.names[mention.passage].insert(0, mention)
        self.touched = self.matches.keys() | self.names.keys()
        most_named = max(map(self.named, self.touched), default=0)
        self.unnamed = 1 - ramp(most_named, *c.ANCHORING)
        self.anchored = max(ramp(most_named, *c.ANCHORING), c.LEAST_ANCHORED)
        self.leaders = {}  # by group of copies

    def allows(self, passage):
        return self.allowed is None or self.allowed[passage]

    def sees(self, mention):
        return self.allows(mention.passage) and (
            mention.stated_in < 0 or self.allows(mention.stated_in)
        )

    def document(self, passage):
        return self.corpus.passages[passage].document

    def bm25(self, passage):
        return sum(match.weight for match in self.matches[passage].values()) / self.best_bm25

    def similarity(self, passage):
        return 0 if self.similarities is None else float(self.similarities[passage])

    def naming(self, mention):
        entity = mention.entity
        by_idf = entity.idf * specificity(entity)
        return mention.subject * self.asked[mention.name] * entity.clarity * by_idf

    def named(self, passage):
        return max(map(self.naming, self.names[passage]), default=0)

    def name_weight(self, mention):
        return mention.strength * self.asked[mention.name] ** 2 * mention.entity.idf

    def terms_in(self, passage, segments):
        """The share of each term that these segments hold."""
        return {at: m.share for at, m in self.matches[passage].items() if m.segments & segments}

    def share_in(self, passage, segments):
        return sum(self.terms_in(passage, segments).values())

    def sentences(self, passage):
        return sorted({s for m in self.matches[passage].values() for s in m.segments} - ABOVE_TEXT)

    def best_sentence(self, passage):
        choices = [ABOVE_TEXT | {sentence} for sentence in self.sentences(passage)]
        return max(choices, key=lambda s: round(self.share_in(passage, s), 9), default=ABOVE_TEXT)

    def has_phrase(self, passage, place):
        own, reach = self.matches[passage], self.terms[place].reach
        if place not in own or place - 1 not in own:
            return False
        return any(
            0 < b - a <= reach for a in own[place - 1].positions for b in own[place].positions
        )

    def is_copy(self, passage):
        group, document = self.corpus.passages[passage].copies, self.document(passage)
        return group >= 0 and self.leaders.setdefault(group, document) != document


@dataclass
class Step:
    """A passage at the end of a path, and the link that led to it, if any."""

    question: Question
    passage: int
    parent: "Step | None" = None
    link: SimpleNamespace | None = None

    @cached_property
    def before(self):
        return [*self.parent.before, self.parent] if self.parent else []

    @cached_property
    def name_gains(self):
        """Each mention of an entity of the question, and its weight beyond the path's best."""
        q, held = self.question, defaultdict(float)
        for step in self.before:
            for mention in q.names[step.passage]:
                held[mention.name] = max(held[mention.name], q.name_weight(mention))
        return [(m, max(q.name_weight(m) - held[m.name], 0)) for m in q.names[self.passage]]

    @cached_property
    def edge_relation(self):
        mention, gain = max(self.name_gains, key=lambda pair: pair[1], default=(None, 0))
        return mention.relation if gain > 0 else MENTIONS

    @cached_property
    def named_by(self):
        mention = max(self.question.names[self.passage], key=self.question.naming, default=None)
        return mention.name if mention and self.question.naming(mention) > 0 else None

    @cached_property
    def newly_named(self):
        is_namesake = any(step.named_by == self.named_by for step in self.before)
        return 0 if is_namesake else self.question.named(self.passage)

    @cached_property
    def new_in_sentence(self):
        q = self.question
        held = {t for s in self.before for t in q.terms_in(s.passage, q.best_sentence(s.passage))}
        own = q.terms_in(self.passage, q.best_sentence(self.passage))
        return sum(share for term, share in own.items() if term not in held)

    @cached_property
    def trust(self):
        q = self.question
        kinds = [q.corpus.passages[end.passage].kind for end in (self.link.out, self.link.into)]
        by_kind = math.prod(c.TRUST_BY_PAGE_KIND[k] for k in kinds if self.link.relation <= SHARES)
        return q.anchored * by_kind

    @cached_property
    def sure(self):
        return self.trust * self.link.confidence * self.link.novelty * self.against_namesakes

    @cached_property
    def against_namesakes(self):
        into, ties = self.link.into, self.link.ties
        homes = [m for m in into.entity.mentions[: c.MOST_PARTNERS] if m.subject > c.HOME_SUBJECT]
        if into.subject <= c.HOME_SUBJECT:
            return 1
        rivals = [ties[home.passage] for home in homes if home.document != into.document]
        return ties[into.passage] / max([ties[into.passage], *rivals])

    @cached_property
    def onward(self):
        out, into = self.link.out, self.link.into
        return self.sure * into.subject * (1 - out.subject) * out.entity.clarity

    @cached_property
    def strength(self):
        return (self.onward + self.sure * self.link.out.entity.idf) / 2

    @cached_property
    def beam_priority(self):
        own = words(self) + c.STEP_NAMED * self.newly_named + c.STEP_MEANING * meaning(self)
        own += c.STEP_LINK * self.link.priority if self.link else 0
        return own + (self.parent.beam_priority if self.parent else 0)


def words(step):
    q, gain = step.question, 0
    for term, match in q.matches[step.passage].items():
        held = [
            q.matches[s.passage][term].weight for s in step.before if term in q.matches[s.passage]
        ]
        gain += max(match.weight - max(held, default=0), 0)
    return gain / q.best_bm25


def meaning(step):
    return step.question.similarity(step.passage)
