"""Run files: their layouts, and which hit comes first."""

import random

import pytest
from support import fingerprint, hits, read_ranked, write

from graphrag import InputError, evaluate

pytestmark = pytest.mark.usefixtures("here")


def order(*queries):
    """Each query is "id rank score, ...". Gives each one's ids in order, and the notes."""
    lines = [f"q{n} Q0 {hit} r\n" for n, hits in enumerate(queries) for hit in hits.split(", ")]
    notes = []
    ranked = read_ranked(write("r.trec", "".join(lines)), notes)
    return ["".join(id_ for id_, _ in hits) for hits in ranked.values()], " ".join(notes)


@pytest.mark.parametrize(
    ("queries", "expected"),
    [
        (["a 1 3, b 2 2, c 3 2"], ["acb"]),
        (["a 1 1.00000002, b 2 1.00000001"], ["ab"]),
        (["b 1 0.1, a 2 0.2, c 3 0.2, d 4 0.9"], ["bacd"]),
        (["c 3 0.3, b 1 0.1, a 2 0.2", "a 0 5, b 1 5"], ["bac", "ab"]),
        (["b 1 1, c 2 1, a 10 1"], ["bca"]),
        (["a 1 9, b 2 8", "b 1 0, c 2 0, a 3 0"], ["ab", "bca"]),
        (["a 0 2, b 0 3, c 0 1"], ["bac"]),
        (["a - 2, b - 3, c - 1"], ["bac"]),
        (["b 0 1, c 0 1, a 0 1"], ["bca"]),
    ],
)
def test_scores_decide_unless_they_are_distances_or_constant(queries, expected):
    assert order(*queries) == (expected, "")


@pytest.mark.parametrize(
    ("queries", "expected", "note"),
    [
        (["a 1 2, b 2 3, c 3 1", "a 1 1, b 2 2"], ["bac", "ba"], "by their scores"),
        (["a 1 3, b 2 2, c 3 1", "a 1 1, b 2 2, c 3 3"], ["abc", "abc"], "by their ranks"),
        (["a 1 1, b 2 2"] * 20 + ["a 1 1, b 2 3, c 3 2"], ["ab"] * 20 + ["abc"], '"q20"'),
        (["a 0 1, b 0 2, c 0 3"], ["cba"], "if they are distances"),
    ],
)
def test_a_file_that_contradicts_itself_says_so(queries, expected, note):
    found, notes = order(*queries)
    assert found == expected
    assert note in notes


@pytest.mark.parametrize("seed", range(20))
def test_line_order_and_spacing_make_no_difference(seed):
    draw = random.Random(seed)
    sign, gap = draw.choice([1, -1]), draw.choice([" ", "\t", "  ", " \t "])
    expected, lines = {}, []
    for label in "xyz":
        scores = [99.0, *(draw.randrange(6) / 3 for _ in range(9))]
        best = sorted(zip(scores, draw.sample("abcdefghijk", 10), strict=True), reverse=True)
        expected[label] = [(id_, sign * score) for score, id_ in best]
        lines += [
            gap.join([label, "Q0", id_, str(rank), repr(score), "r"])
            for rank, (id_, score) in enumerate(expected[label])
        ]
    draw.shuffle(lines)
    assert read_ranked(write("r.trec", "\r\n".join(lines))) == expected


@pytest.mark.parametrize(
    "text",
    [
        "q Q0 a 1 -1 run extra\nq Q0 b 2 -2 run\n",
        "# made today\nqid Q0 docid rank score tag\n\nq Q0 a 1 -1 my run\nq Q0 b 2 -2e0 my run",
        "q\tb\t2\nq\ta\t1\n",
        '{"q": {"b": -2, "a": -1.0}}',
        "qid pid rank\nq a 1\nq b 2\n",
    ],
)
def test_other_layouts(text):
    assert read_ranked(write("r.trec", text)) == {"q": [("a", -1), ("b", -2)]}


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("q Q0 a 1 9 r\n\nq Q0 Apollo 11 2 8 r\n", "line 3: 7 fields"),
        ("q Q0 a 1 9 r\nq Q0 b 2\n", "line 2: 4 fields"),
        ("q Q0 a 1 nan r\n", 'line 1: the score "nan"'),
        ("q a 0.9\n", 'line 1: "0.9" is not a rank'),
        ("q a 1\nq b 1\n", 'line 2: "1" is not a rank'),
        ("# nothing\n", "holds no results"),
    ],
)
def test_a_wrong_line_is_named(text, problem):
    with pytest.raises(InputError, match=problem):
        read_ranked(write("r.trec", text))


@pytest.mark.parametrize("gap", [" ", "\t", "  "])
def test_empty_lines_and_comments_count_as_lines(gap):
    for above in "\n", "#\n", "#q Q0 a 1 9 r\n", "q Q0 a 1 9 r\n":
        with pytest.raises(InputError, match="line 2: the score"):
            read_ranked(write("r.trec", f"{above}q Q0 b 2 x r\n".replace(" ", gap)))


def test_two_spellings_of_an_id_are_one_hit():
    run = write("r.trec", "q Q0 a%2520 1 3 r\nq Q0 a%20b 2 2 r\nq\tQ0\ta b\t3\t1\tr\n")
    report = evaluate([{"label": "q", "query": "x"}], {"r": run})
    assert report.per_query["hits"].to_list() == [["a%20", "a b"]]


@pytest.mark.parametrize(
    "text",
    [
        "qid Q0 docid rank score tag\nq Q0 a 1 9 r\nq Q0 a 2 8 r\n",
        "qid\tpid\trank\nq\ta\t1\nq\ta\t2",
    ],
)
def test_a_header_counts_as_a_line(text):
    with pytest.raises(InputError, match='line 3: "a" is listed twice'):
        read_ranked(write("r.trec", text))


def test_a_file_too_long_for_coded_ids_gives_the_same(monkeypatch):
    run = write("r.trec", "q Q0 a 1 3 r\nq Q0 c 2 3 r\nq Q0 b 3 2 r\n")
    coded = fingerprint(run)
    monkeypatch.setattr("graphrag.io.runs._MOST_CODED_HITS", 1)
    assert fingerprint(run) == coded
    assert hits(evaluate([{"label": "q", "query": "x"}], {"r": run})) == {"r": ["c", "a", "b"]}
