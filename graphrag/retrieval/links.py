"""The links that lead on from a path's last passage, and which of them are worth walking."""

from graphrag.retrieval.kernels import helper, offer
from graphrag.retrieval.layout import Array, Lookup, Work
from graphrag.retrieval.steps import MENTIONS, SHARES, TITLE, firmness, share_near

MOST_PARTNERS = 64
"""An entity in more passages than this leads only to those that it stands for."""
FEW_PARTNERS = 8
"""One in more than this leads to a passage that merely holds it only if a term matches too."""
MOST_LINKS = 4096


@helper
def find_links(index: Lookup, work: Work, parent: int) -> None:
    """Each passage's best link from the path's end: one for each type of stated relation."""
    question, step, links = work.question[0], work.steps[parent], work.links
    for at in range(index.passage_starts[step.passage], index.passage_starts[step.passage + 1]):
        out = index.mentions[index.by_passage[at]]
        entity = index.entities[out.name]
        size = entity.stop - entity.start
        if size == 1 or (step.parent >= 0 and out.name == step.via):
            continue
        has_home = index.mentions[entity.start].subject >= 0.9
        relevance = 1 + share_near(work, step.passage, out.segments & ~TITLE)
        for row in range(entity.start, min(entity.stop, entity.start + MOST_PARTNERS)):
            into = index.mentions[row]
            relation = out.relation or into.relation
            if into.subject == 0:
                if size > MOST_PARTNERS:
                    break
                if size > FEW_PARTNERS and not relation and not work.passages[into.passage].term:
                    continue
            # A relation to an entity that has its own passage leads there, not to other holders.
            is_direct = out.subject + into.subject >= 0.5
            if not is_direct and (relation == MENTIONS or has_home):
                relation = SHARES
            pull = entity.rarity * (0.6 + 0.3 * out.subject)
            pull += into.subject * (1 - out.subject) * (0.4 + 0.5 * entity.rarity)
            promise = firmness(out, into, entity, work.asked[out.name]) * pull * relevance
            promise *= 1.25 if relation > SHARES else 1.0
            if promise < 0.02 or into.document == step.document:
                continue
            known = link_to(work.passages, links, question.links, into.passage)
            rival = links[known].relation if known >= 0 else relation
            if known < 0 or (is_direct and rival != relation > SHARES):
                if question.links == len(links):
                    return
                known = work.passages[into.passage].link = question.links
                question.links += 1
            elif promise <= links[known].promise or rival > SHARES >= relation:
                continue
            link = links[known]
            link.passage, link.out, link.into = into.passage, index.by_passage[at], row
            link.relation, link.promise = relation, promise


@helper
def choose_links(work: Work, starts: int, partners: Array) -> int:
    """Fill `partners` with the links that promise most, bar those to the first `starts` starts."""
    question, count = work.question[0], 0
    for at in range(question.links):
        link = work.links[at]
        passage = work.passages[link.passage]
        promise = 0.5 * link.promise + 0.3 * passage.named
        promise += 0.5 * work.meaning[link.passage] if len(work.meaning) else 0.0
        floor = partners[count - 1].value if count == len(partners) else -9.0
        if promise + 1.2 * passage.words * question.per_word < floor:
            continue
        words, next_match = 0.2 * passage.words, passage.term
        while next_match:
            match = work.matches[next_match]
            words += max(0.0, 1.0 * match.weight - work.slots[match.slot].covered)
            next_match = match.next
        taken = False
        for start in range(starts):
            taken |= work.starts[start].item == link.passage and passage.link == at
        if not taken:
            count = offer(partners, count, len(partners), promise + words * question.per_word, at)
    return count


@helper
def link_to(passages: Array, links: Array, count: int, number: int) -> int:
    """The position of this passage's link, or -1."""
    at = passages[number].link
    return at if at < count and links[at].passage == number else -1
