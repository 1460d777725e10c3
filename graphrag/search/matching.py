"""The first stage of a search: match the question's terms and names, and choose where paths start.

A question's postings are read whole, into a BM25 score for each passage, since a link may lead to
any. Only the few passages that a path visits need more than that. For those, each term has a bitmap
of its passages, in which a rank query (Jacobson, 1989) finds a passage's posting.

Paths start at the likeliest documents, each by its best passage, and copies last. Most passages are
far from the best. So each block of passages has its peak priority noted, and bands of priority are
read from the top, each only in the blocks that reach it.
"""

import math

import numpy as np

from graphrag.index.postings import FULL_WEIGHT
from graphrag.jit import Array, count_ones, helper, signed
from graphrag.search import constants
from graphrag.search.buffers import BLOCK, LEVELS_PER_UNIT, WORD_BITS, Buffers, IndexArrays
from graphrag.search.top_k import entry, item_of, push_top_k, sort_top_k


@helper
def score_passages(index: IndexArrays, buffers: Buffers, terms: Array, variants: Array) -> None:
    """A term at a time. Of a term's variants, a passage takes the one that weighs most."""
    bm25, total_idf, count = buffers.bm25, 0.0, 0
    for at in range(len(bm25)):
        bm25[at] = 0
    for at in range(len(terms)):
        total_idf += terms[at].idf
    for at in range(len(terms)):
        term, slot = terms[at], buffers.slots[at]
        slot.idf, slot.share, slot.reach = term.idf, term.idf / total_idf, term.reach
        slot.first, slot.stop = count, count + term.stop - term.first
        for row in range(term.first, term.stop):
            given, variant = variants[row], buffers.variants[count]
            variant.first, variant.stop = index.starts[given.term], index.starts[given.term + 1]
            variant.fit, variant.unit = given.weight, term.idf * given.weight / FULL_WEIGHT
            find_bitmap(index, buffers, given.term, count)
            count += 1
        if slot.stop - slot.first == 1:
            _add(index, buffers.variants[slot.first], bm25)
        else:
            _add_best(index, buffers.variants[slot.first : slot.stop], bm25, buffers.rivals)
    buffers.question[0].terms, buffers.question[0].variants = len(terms), count
    for at in range(len(buffers.allowed)):
        bm25[at] *= buffers.allowed[at]


@helper
def _add(index: IndexArrays, variant: Array, bm25: Array) -> None:
    unit = variant.unit
    for row in range(variant.first, variant.stop):
        bm25[index.holders[row]] += np.float32(index.weights[row]) * unit


@helper
def _add_best(index: IndexArrays, variants: Array, bm25: Array, best: Array) -> None:
    for at in range(len(variants)):
        for row in range(variants[at].first, variants[at].stop):
            passage, weight = index.holders[row], np.float32(index.weights[row]) * variants[at].unit
            best[passage] = max(best[passage], weight)
    for at in range(len(variants)):
        for row in range(variants[at].first, variants[at].stop):
            bm25[index.holders[row]] += best[index.holders[row]]
            best[index.holders[row]] = 0


@helper
def match_terms(index: IndexArrays, buffers: Buffers, passage: int, matches: Array) -> None:
    """Fill a `MATCH` for each of the question's terms."""
    own, counts = index.passages[passage], index.position_starts
    for slot in range(buffers.question[0].terms):
        match = matches[slot]
        match.weight = match.fit = match.frequency = 0.0
        match.segments = 0
        for at in range(buffers.slots[slot].first, buffers.slots[slot].stop):
            variant = buffers.variants[at]
            bitmap = buffers.bitmaps[variant.bitmap]
            first, stop = row_of(bitmap, own.first), row_of(bitmap, own.stop)
            if first == stop:
                continue
            match.frequency += variant.fit * (counts[stop] - counts[first])
            if holds(bitmap, passage):
                row = row_of(bitmap, passage)
                weight = np.float32(index.weights[row]) * variant.unit
                if weight > match.weight:
                    match.weight, match.fit = weight, variant.fit
                    match.row, match.segments = row, index.segments[row]


@helper
def new_words(index: IndexArrays, buffers: Buffers, passage: int) -> float:
    """The passage's BM25 weight beyond the path's best for each term."""
    words = 0.0
    for slot in range(buffers.question[0].terms):
        own = buffers.slots[slot]
        best = own.covered
        for at in range(own.first, own.stop):
            bitmap = buffers.bitmaps[buffers.variants[at].bitmap]
            held = holds(bitmap, passage)  # as a factor, which no branch must guess
            weight = np.float32(index.weights[row_of(bitmap, passage) * held] * held)
            best = max(best, weight * buffers.variants[at].unit)
        words += best - own.covered
    return words * buffers.question[0].per_bm25


@helper
def is_phrase(index: IndexArrays, before: Array, match: Array, reach: int) -> bool:
    """Whether a term stands at most `reach` positions after the question's term before."""
    if before.segments & match.segments == 0:
        return False
    starts = index.position_starts
    left, right = signed(starts[before.row]), signed(starts[match.row])
    while left < starts[before.row + 1] and right < starts[match.row + 1]:
        distance = signed(index.positions[right]) - signed(index.positions[left])
        if 0 < distance <= reach:
            return True
        left, right = left + (distance > 0), right + (distance <= 0)
    return False


@helper
def share_in(buffers: Buffers, matches: Array, segments: int) -> float:
    """The share of the question's terms that these segments of a passage hold."""
    share = 0.0
    for slot in range(buffers.question[0].terms):
        match = matches[slot]
        share += buffers.slots[slot].share * match.fit * (match.segments & segments != 0)
    return share


@helper
def find_bitmap(index: IndexArrays, buffers: Buffers, term: int, number: int) -> None:
    """Give the question's variant of this number a bitmap.

    A common term's is slow to make and soon wanted again, so it goes in a direct-mapped cache.
    """
    variant, cache = buffers.variants[number], buffers.cached_terms
    at = term % len(cache)
    is_cached = variant.stop - variant.first > buffers.bitmaps.shape[1]
    for earlier in range(number):
        is_cached &= buffers.variants[earlier].bitmap != at
    variant.bitmap = at if is_cached else len(cache) + number
    if not is_cached or cache[at] != term:
        _fill(buffers.bitmaps[variant.bitmap], index.holders, variant)
    if is_cached:
        cache[at] = term


@helper
def _fill(bitmap: Array, holders: Array, variant: Array) -> None:
    for at in range(len(bitmap)):
        bitmap[at].bits = 0
    for row in range(variant.first, variant.stop):
        bitmap[holders[row] // WORD_BITS].bits |= 1 << holders[row] % WORD_BITS
    before = signed(variant.first)
    for at in range(len(bitmap)):
        bitmap[at].before, before = before, before + count_ones(bitmap[at].bits)


@helper
def holds(bitmap: Array, passage: int) -> int:
    return bitmap[np.uint32(passage) // WORD_BITS].bits >> np.uint32(passage) % WORD_BITS & 1


@helper
def row_of(bitmap: Array, passage: int) -> int:
    """The term's first posting that is not before the passage."""
    word = bitmap[np.uint32(passage) // WORD_BITS]
    return word.before + count_ones(word.bits & (1 << np.uint32(passage) % WORD_BITS) - 1)


_A_TRACE = 1e-12  # enough to be a candidate


@helper
def is_visible(allowed: Array, mention: Array) -> bool:
    """Whether the filter lets through both its passage and the one that states its relation."""
    if len(allowed) == 0:
        return True
    return allowed[mention.passage] and (mention.stated_in < 0 or allowed[mention.stated_in])


@helper
def specificity(entity: Array) -> float:
    """1 for all but the commonest names, and 0 for one that is everywhere."""
    return min(entity.idf / constants.COMMON_ENTITY_IDF, 1.0)


@helper
def naming(mention: Array, entity: Array, certainty: float) -> float:
    """How surely a name in the question means the passage of this mention."""
    return entity.idf * specificity(entity) * mention.subject * certainty * entity.clarity


@helper
def match_names(index: IndexArrays, buffers: Buffers, names: Array) -> None:
    """Give each passage a linked list of its mentions of the question's entities."""
    question, count = buffers.question[0], 0
    question.slots = question.terms + len(names)
    most_named, hub = 0.0, constants.HUB_PASSAGES + math.sqrt(len(buffers.passages))
    question.has_rare_name = False
    for at in range(len(names)):
        name = names[at]
        entity = index.entities[name.entity]
        buffers.asked[name.entity] = name.certainty
        question.has_rare_name |= name.certainty * entity.idf >= constants.RARE_NAME
        for row in range(entity.start, entity.stop):
            mention = index.mentions[row]
            if mention.subject == 0 and entity.stop - entity.start > hub:
                break
            if not is_visible(buffers.allowed, mention):
                continue
            count += 1
            passage, match = buffers.passages[mention.passage], buffers.names[count]
            match.next, match.slot, passage.name = passage.name, question.terms + at, count
            match.row, match.passage = row, mention.passage
            match.weight = mention.strength * name.certainty * name.certainty * entity.idf
            sure = max(naming(mention, entity, name.certainty), _A_TRACE)
            buffers.named[mention.passage] = max(buffers.named[mention.passage], sure)
            most_named = max(most_named, sure)
    low, high = constants.ANCHORING
    ramp = min(max((most_named - low) / (high - low), 0.0), 1.0)
    question.names, question.unnamed = count, 1 - ramp
    question.anchored = max(ramp, constants.LEAST_ANCHORED)


@helper
def clear_names(buffers: Buffers, names: Array) -> None:
    """Leave the scratch space as the next question needs it."""
    for at in range(len(names)):
        buffers.asked[names[at].entity] = 0
    for at in range(1, buffers.question[0].names + 1):
        passage = buffers.names[at].passage
        buffers.passages[passage].name, buffers.named[passage] = 0, 0.0


_BAND_GROWTH = 3  # each band reaches this many times the blocks of those before


@helper
def choose_starts(index: IndexArrays, buffers: Buffers) -> None:
    """Fill `buffers.starts`. The candidates are the passages that match; with an encoder, all."""
    question, starts = buffers.question[0], buffers.starts
    _find_peaks(buffers)
    question.serial += 1
    count = blocks = 0
    level, wanted, floor = len(buffers.levels), len(starts), math.inf
    lowest = -math.inf if len(buffers.meaning) else 0.0
    while level and (count < len(starts) or starts[0] <= entry(floor, len(buffers.bm25))):
        while level and blocks <= wanted:
            level -= 1
            blocks += buffers.levels[level]
        ceiling, floor = floor, level / LEVELS_PER_UNIT if level else lowest
        for at in range(_read_band(index, buffers, floor, ceiling)):
            number = buffers.band[at]
            passage = index.passages[number]
            penalty = constants.COPY_PENALTY * is_copy(passage, buffers)
            start = entry(_priority(buffers, number) - penalty, number)
            is_good = count < len(starts) or start > starts[0]
            if is_good and _is_best_of_document(passage, buffers, number):
                count = push_top_k(starts, count, len(starts), start)
        wanted = _BAND_GROWTH * blocks
    sort_top_k(starts, count)
    question.starts = count
    question.serial += 1  # from here on, only a start leads its copies by merit
    for at in range(count):
        starts[at] = item_of(starts[at])
        is_copy(index.passages[starts[at]], buffers)


@helper
def _priority(buffers: Buffers, number: int) -> float:
    priority = buffers.bm25[number] * np.float32(buffers.question[0].per_bm25)
    priority += np.float32(constants.START_NAMED) * buffers.named[number]
    if len(buffers.meaning):
        if len(buffers.allowed) and not buffers.allowed[number]:
            return np.float32(-math.inf)  # type: ignore[return-value]
        priority += np.float32(constants.START_MEANING) * buffers.meaning[number]
    return priority


@helper
def _largest(values: Array) -> float:
    """Or 0. Positive floats order as their bits do, which a processor compares many at a time."""
    bits = np.int32(0)
    for at in range(len(values)):
        bits = max(bits, np.float32(values[at]).view(np.int32))
    return np.int32(bits).view(np.float32)  # type: ignore[return-value]


@helper
def _find_peaks(buffers: Buffers) -> None:
    """Also note the best BM25 score, and count the peaks at each level of priority."""
    question, peaks, levels = buffers.question[0], buffers.peaks, buffers.levels
    for block in range(len(peaks)):
        peaks[block] = _largest(buffers.blocks[block])
    question.per_bm25 = 1 / max(_largest(peaks), 1e-9)
    for block in range(len(peaks)):
        peaks[block] *= np.float32(question.per_bm25)
    for at in range(
        len(buffers.meaning) or question.names
    ):  # the passages that have more than words
        number = at if len(buffers.meaning) else signed(buffers.names[at + 1].passage)
        peaks[number // BLOCK] = max(peaks[number // BLOCK], _priority(buffers, number))
    for level in range(len(levels)):
        levels[level] = 0
    for block in range(len(peaks)):
        levels[min(int(peaks[block] * LEVELS_PER_UNIT), len(levels) - 1)] += 1


@helper
def _read_band(index: IndexArrays, buffers: Buffers, floor: float, ceiling: float) -> int:
    """List the passages above `floor` and up to `ceiling`, and let each vie to lead its copies."""
    count, serial = 0, buffers.question[0].serial
    for block in range(len(buffers.peaks)):
        if buffers.peaks[block] > floor:
            for number in range(block * BLOCK, min((block + 1) * BLOCK, len(buffers.named))):
                priority, buffers.band[count] = _priority(buffers, number), number
                count += (priority > floor) & (priority <= ceiling)
    for at in range(count if len(buffers.leaders) else 0):
        number = buffers.band[at]
        passage = index.passages[number]
        if passage.copies >= 0:
            leader, merit = (
                buffers.leaders[passage.copies],
                entry(_priority(buffers, number), number),
            )
            if leader.serial != serial or merit > leader.merit:
                leader.serial, leader.merit, leader.document = serial, merit, passage.document
    return count


@helper
def is_copy(passage: Array, buffers: Buffers) -> bool:
    """Whether another copy of its document leads. If none does yet, the first one met does."""
    if passage.copies < 0:
        return False
    leader, serial = buffers.leaders[passage.copies], buffers.question[0].serial
    if leader.serial != serial:
        leader.serial, leader.document = serial, passage.document
    return leader.document != passage.document


@helper
def _is_best_of_document(passage: Array, buffers: Buffers, number: int) -> bool:
    """The first of equals is best."""
    before, after, own = number - 1, number + 1, _priority(buffers, number)
    while before >= passage.first and _priority(buffers, before) < own:
        before -= 1
    if before >= passage.first:
        return False
    while after < passage.stop and _priority(buffers, after) <= own:
        after += 1
    return after == passage.stop
