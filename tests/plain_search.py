"""The search once more, in plain Python. plain_signals.py has a function for each signal.

It starts from an index's postings and mentions and from an analysed question, and shares only the
constants with the compiled search. Read this first, or step through it, to see what that computes.
"""

from collections import defaultdict
from types import SimpleNamespace

from plain_matching import ABOVE_TEXT, MENTIONS, SHARES, Step, specificity, words
from plain_signals import OWN, STEP

from graphrag.search import constants as c


def best(items, count, key):
    """`key` gives a value and what breaks its ties. Rounding keeps ties that are ties on paper."""
    return sorted(items, key=lambda item: (round(key(item)[0], 9), key(item)[1]))[::-1][:count]


def find_starts(q):
    def priority(passage):
        named, similarity = q.named(passage), q.similarity(passage)
        return q.bm25(passage) + c.START_NAMED * named + c.START_MEANING * similarity

    candidates = q.touched if q.similarities is None else range(len(q.corpus.passages))
    by_document = defaultdict(list)
    for passage in sorted(filter(q.allows, candidates)):
        by_document[q.document(passage)].append(passage)
    starts = [max(passages, key=priority) for passages in by_document.values()]
    for passage in best(starts, None, lambda p: (priority(p), p)):
        q.is_copy(passage)  # the first of a group to be met leads it
    starts = best(starts, c.STARTS, lambda p: (priority(p) - c.COPY_PENALTY * q.is_copy(p), p))
    q.leaders.clear()  # only a start keeps its lead
    for passage in starts:
        q.is_copy(passage)
    return starts


def every_link(step):
    q = step.question
    for out in filter(q.sees, q.corpus.mentions_in[step.passage]):
        entity, holders = out.entity, out.entity.mentions
        if step.link and out.name == step.link.out.name:
            continue
        others = [m for m in holders if m.document != out.document and q.sees(m)]
        others = [m for m in others if m.subject or len(holders) <= c.MOST_SHARERS]
        for into in others[: c.MOST_PARTNERS]:
            relation = out.relation or into.relation
            is_relevant = into.subject or relation or q.matches[into.passage]
            if len(holders) > c.FEW_PARTNERS and not is_relevant:
                continue
            is_direct = out.subject + into.subject >= c.DIRECT_SUBJECT
            if not is_direct and (relation == MENTIONS or holders[0].subject > c.HOME_SUBJECT):
                relation = SHARES
            link = SimpleNamespace(out=out, into=into, relation=relation)
            link.type = relation if is_direct and relation > SHARES else None
            link.confidence = out.strength * into.strength * specificity(entity)
            asked = q.asked.get(out.name, 0)
            novelty = 1 - asked if asked < c.SURELY_ASKED else 0
            link.novelty = 1 if relation > SHARES else novelty
            pull = c.PULL_SHARED * entity.idf + c.PULL_HOME * into.subject * (1 - out.subject)
            relevance = 1 + q.share_in(step.passage, out.segments - ABOVE_TEXT)
            strength = link.confidence * pull * relevance
            link.priority = strength * link.novelty
            if strength >= c.LEAST_LINK_PRIORITY and not q.is_copy(into.passage):
                yield link


def find_links(step):
    """To each passage, the best link of each stated type, or else the best link; in order met."""
    found, kept, ties = [], [], defaultdict(float)
    for link in every_link(step):
        ties[link.into.passage] += link.confidence * link.out.entity.idf
        found += [link] * (link.priority >= c.LEAST_LINK_PRIORITY)
    for link in found:
        link.ties = ties
        link.parallel = [other for other in found if other.into.passage == link.into.passage]
        typed = [other for other in link.parallel if other.type]
        kind = link.type or (typed[0].type if typed else None)
        rivals = [other for other in link.parallel if other.type == kind]
        winner = max(rivals, key=lambda other: round(other.priority, 9))
        if not any(winner is other for other in kept):
            kept.append(winner)
    return kept


def extend(step, starts):
    q, depth = step.question, len(step.before)
    links = find_links(step)
    last_link = {link.into.passage: link for link in links}
    joined = [Step(q, p, step, last_link.get(p)) for p in starts[: c.UNLINKED_STEPS[depth]]]
    linked = [
        (at, Step(q, link.into.passage, step, link))
        for at, link in enumerate(links)
        if not any(link is other.link for other in joined)
    ]

    def priority(numbered):
        at, new = numbered
        value = c.STEP_LINK * new.link.priority + words(new)
        return value + c.STEP_MEANING * q.similarity(new.passage), at

    steps = joined + [new for _, new in best(linked, c.LINKED_STEPS[depth], priority)]
    on_path = {q.document(earlier.passage) for earlier in [*step.before, step]}
    return [s for s in steps if q.document(s.passage) not in on_path and not q.is_copy(s.passage)]


def rounded(step):
    return round(step.beam_priority / c.BEAM_GRAIN) * c.BEAM_GRAIN


def walk(q):
    """Every candidate step."""
    starts = find_starts(q)
    steps = level = [Step(q, passage) for passage in starts]
    is_wide = q.corpus.tables.graph.has_stated_relations or any(
        certainty * q.corpus.entities[name].idf >= c.RARE_NAME
        for name, certainty in q.asked.items()
    )
    for width, margin in zip(c.BEAM_WIDTHS if is_wide else [1], c.BEAM_MARGINS, strict=False):
        originals = [(at, step) for at, step in enumerate(level) if not q.is_copy(step.passage)]
        beam = [s for _, s in best(originals, width, lambda n: (rounded(n[1]), n[0]))]
        if q.similarities is None:
            beam = [s for s in beam if rounded(beam[0]) - rounded(s) <= margin]
        level = [new for step in beam for new in extend(step, starts)]
        steps = steps + level
    return steps


def signals_of(step):
    """A signal of the path part is 0 on a step that has no link."""
    return {
        signal.__name__: signal(step) if part != "path" or step.link else 0
        for signals in (STEP, OWN)
        for part, own in signals.items()
        for signal in own
    }


def score_documents(steps, weights, relation_weights):
    """Each document's score: the sum along its best path, plus its own signals."""
    values = {id(step): signals_of(step) for step in steps}

    def weighted(step, signals):
        return sum(weights[s.__name__] * values[id(step)][s.__name__] for s in signals)

    def gain(step):
        edge = weighted(step, STEP["edge"]) * relation_weights[step.edge_relation]
        path = (
            weighted(step, STEP["path"]) * relation_weights[step.link.relation] if step.link else 0
        )
        return edge + path + weighted(step, STEP["coverage"])

    scores = {}
    for last in steps:
        path = [*last.before, last]
        total = sum(map(gain, path))
        for step in path:
            document = step.question.document(step.passage)
            score = total + weighted(step, OWN["coverage"])
            scores[document] = max(scores.get(document, score), score)
    return scores
