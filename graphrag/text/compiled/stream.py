"""Laying the chunks' pieces end to end, each with what the marks and words around it tell."""

from graphrag.text import pieces
from graphrag.text.compiled.chunks import TEXT_ENDS
from graphrag.text.compiled.jit import Array, helper, kernel, signed
from graphrag.text.pieces import AFTER_PAUSE, CAPITAL, OPENS_SENTENCE, STOP


@kernel
def fill_stream(chunks: Array, stops: Array, tokens: Array, places: Array) -> int:
    """Fill `Tokens` and the rows of `Places`, and return how many pieces they hold.

    `stops` has the end of each distinct chunk's rows in `tokens.pieces`.
    """
    starts, ends, sentence_starts = places[0], places[1], places[2]
    count = text = lines = last_break = tokens.starts[0] = 0
    marks = pieces.FULL_STOP  # the flags of those since the last word
    for at in range(len(chunks)):
        number, end = chunks[at].number, signed(chunks[at].start)
        if number == TEXT_ENDS:
            _keep_stop_words_in_names(tokens.flags, tokens.starts[text], count)
            text, marks, last_break = text + 1, pieces.FULL_STOP, 0
            tokens.starts[text] = count
            continue
        for kind in range(stops[number - 1] if number else 0, stops[number]):
            piece = tokens.pieces[kind]
            end += piece.advance
            if piece.flags & pieces.MARK:
                marks |= piece.flags
                lines += piece.flags & pieces.LINE_BREAK != 0
                if piece.flags & (pieces.FULL_STOP | pieces.LINE_BREAK):
                    last_break = end
                continue
            tokens.texts[count], tokens.kinds[count] = text, kind
            tokens.flags[count] = piece.flags | _boundary(piece.flags, marks, lines)
            starts[count], ends[count], sentence_starts[count] = end - piece.width, end, last_break
            count, marks, lines = count + 1, 0, 0
    return count


@helper
def _boundary(flags: int, marks: int, lines: int) -> int:
    """What the marks before a word tell. A lone line break before lower case only wraps a line."""
    is_lower_case = flags & (CAPITAL | pieces.CASELESS | pieces.NUMBER) == 0
    is_wrap = lines == 1 and is_lower_case and not marks & pieces.PAUSE
    if marks & pieces.FULL_STOP or (lines and not is_wrap):
        return OPENS_SENTENCE | AFTER_PAUSE
    return AFTER_PAUSE if marks & pieces.PAUSE else 0


@helper
def _keep_stop_words_in_names(flags: Array, first: int, stop: int) -> None:
    """Unflag the stop words that count: as in "vitamin A", "songs by The Who" or the title "It"."""
    at = first
    while at < stop and flags[at] & STOP:
        at += 1
    if at == stop:
        for at in range(first, stop):
            flags[at] &= ~STOP
    run = first
    while run < stop:  # a run of capitalised words at a time
        end, has_other_word = run + 1, flags[run] & (CAPITAL | STOP) == CAPITAL
        while end < stop and flags[end] & (CAPITAL | AFTER_PAUSE) == CAPITAL:
            end, has_other_word = end + 1, has_other_word or not flags[end] & STOP
        for at in range(run + 1, end):
            if flags[at] & pieces.LETTER or not (has_other_word or flags[at] & pieces.PRONOUN):
                flags[at] &= ~STOP
        run = end
