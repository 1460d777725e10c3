"""The links that lead on from a path's last passage, and which of them are worth walking."""

from graphrag.jit import Array, helper, signed
from graphrag.search import constants
from graphrag.search.buffers import ABOVE_TEXT, MENTIONS, SHARES, Buffers, IndexArrays
from graphrag.search.matching import is_copy, is_visible, new_words, share_in, specificity
from graphrag.search.top_k import entry, push_top_k, sort_top_k


@helper
def find_links(index: IndexArrays, buffers: Buffers, parent: int) -> None:
    """Each passage's best link from the path's end, or its best of each type of stated relation."""
    step = buffers.steps[parent]
    for at in range(index.passage_starts[step.passage], index.passage_starts[step.passage + 1]):
        out = index.mentions[index.by_passage[at]]
        entity = index.entities[out.name]
        size = entity.stop - entity.start
        leads_back = step.parent >= 0 and out.name == step.via
        if size == 1 or leads_back or not is_visible(buffers.allowed, out):
            continue
        has_home = index.mentions[entity.start].subject > constants.HOME_SUBJECT
        relevance = 1 + share_in(buffers, buffers.matches[step.matches], out.segments & ~ABOVE_TEXT)
        partners = 0
        for row in range(entity.start, entity.stop):
            into = index.mentions[row]
            if partners == constants.MOST_PARTNERS or (
                into.subject == 0 and size > constants.MOST_SHARERS
            ):
                break
            if into.document == step.document or not is_visible(buffers.allowed, into):
                continue
            partners += 1
            relation = out.relation or into.relation
            is_bystander = into.subject == 0 and relation == MENTIONS
            if is_bystander and size > constants.FEW_PARTNERS and buffers.bm25[into.passage] == 0:
                continue
            # A relation to an entity that has its own document leads there, not to other holders.
            is_direct = out.subject + into.subject >= constants.DIRECT_SUBJECT
            if not is_direct and (relation == MENTIONS or has_home):
                relation = SHARES
            priority = confidence(out, into, entity) * _pull(out, into, entity) * relevance
            if priority < constants.LEAST_LINK_PRIORITY:
                continue
            if len(buffers.leaders) and is_copy(index.passages[into.passage], buffers):
                continue
            if max(buffers.question[0].links, buffers.question[0].targets) == len(buffers.links):
                return
            target = _add_target(buffers, into.passage)
            buffers.targets[target].ties += confidence(out, into, entity) * entity.idf
            # A name of the question is no bridge, but stays a tie that tells namesakes apart.
            priority *= novelty(buffers.asked[out.name], relation)
            if priority < constants.LEAST_LINK_PRIORITY:
                continue
            link = _place_for(buffers, target, relation, is_direct and relation > SHARES, priority)
            if link >= 0:
                buffers.links[link].out, buffers.links[link].into = index.by_passage[at], row


@helper
def confidence(out: Array, into: Array, entity: Array) -> float:
    """How sure a link is."""
    return specificity(entity) * out.strength * into.strength


@helper
def novelty(asked: float, relation: int) -> float:
    """A name that is in the question makes a poor bridge, unless by a stated relation."""
    if relation > SHARES:
        return 1.0
    return 1 - asked if asked < constants.SURELY_ASKED else 0.0


@helper
def _pull(out: Array, into: Array, entity: Array) -> float:
    return constants.PULL_SHARED * entity.idf + constants.PULL_HOME * into.subject * (
        1 - out.subject
    )


@helper
def _add_target(buffers: Buffers, passage: int) -> int:
    """The passage's position among the targets, to which it is added if it is new."""
    number = target_of(buffers, passage)
    if number < 0:
        number = buffers.passages[passage].target = buffers.question[0].targets
        buffers.question[0].targets += 1
        target = buffers.targets[number]
        target.passage, target.link, target.ties = passage, -1, 0.0
    return number


@helper
def _place_for(
    buffers: Buffers, number: int, relation: int, is_typed: bool, priority: float
) -> int:
    """Where to keep a new link, or -1 if a better one is there. Typed links displace all others."""
    question, links, target = buffers.question[0], buffers.links, buffers.targets[number]
    at = signed(target.link)
    while at >= 0 and is_typed and links[at].is_typed and links[at].relation != relation:
        at = links[at].next
    if at < 0:
        at = question.links
        question.links += 1
        links[at].next, links[at].target, target.link = target.link, number, at
    elif links[at].is_typed != is_typed:
        if not is_typed:
            return -1
    elif priority <= links[at].priority:
        return -1
    links[at].relation, links[at].is_typed, links[at].priority = relation, is_typed, priority
    return at


@helper
def target_of(buffers: Buffers, passage: int) -> int:
    """The passage's position among the targets of the path being extended, or -1."""
    at = signed(buffers.passages[passage].target)
    return at if at < buffers.question[0].targets and buffers.targets[at].passage == passage else -1


@helper
def choose_links(index: IndexArrays, buffers: Buffers, starts: int, most: int) -> int:
    """Fill `buffers.partners` with the best links, bar those that reach the first `starts`."""
    question, partners, count = buffers.question[0], buffers.partners, 0
    for at in range(question.links):
        target = buffers.targets[buffers.links[at].target]
        words = buffers.bm25[target.passage] * question.per_bm25
        priority = constants.STEP_LINK * buffers.links[at].priority
        if len(buffers.meaning):
            priority += constants.STEP_MEANING * buffers.meaning[target.passage]
        if count == most and entry(priority + words, at) < partners[0]:
            continue  # even if all its words were new to the path
        is_taken = False
        for start in range(starts):
            is_taken |= buffers.starts[start] == target.passage and target.link == at
        if not is_taken:
            priority += new_words(index, buffers, target.passage) if words else 0.0
            count = push_top_k(partners, count, most, entry(priority, at))
    sort_top_k(partners, count)
    return count
