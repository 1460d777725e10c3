"""Tables and question files that we write for people to edit."""

import csv
import random

import pytest

from graphrag.formats.writing import guard_cell, unguard_cell, write_table

FORMULAS = ["=1+1", "+A1", "-v flag", "@SUM(A1)", " =1", "\t=1", "\r\n=1\n2", "\uff1d1"]
CONVERTED = ["007", "1.10", "1e5", "3/4", "12:30 pm", "SEPT2", "1234567890123456", "true", "5%"]
PLAIN = ["", "0", "42", "q1", "may", "'tis", "'90s music", "a=b", "2 ways to deploy", "서울"]


@pytest.mark.parametrize("text", FORMULAS + CONVERTED)
def test_text_that_a_spreadsheet_would_change_is_guarded(text):
    assert guard_cell(text) == "'" + text


@pytest.mark.parametrize("text", PLAIN)
def test_other_text_is_left_alone_both_ways(text):
    assert guard_cell(text) == unguard_cell(text) == text


def test_unguarding_undoes_guarding():
    rng = random.Random(0)
    pieces = [*"''=-+@ \t\n01.e/a", "mar", "true"]
    for _ in range(5000):
        text = "".join(rng.choices(pieces, k=rng.randrange(5)))
        assert unguard_cell(guard_cell(text)) == text


@pytest.mark.parametrize(("name", "separator"), [("t.csv", ","), ("t.TSV", "\t")])
def test_a_table_reads_back_with_the_standard_reader(name, separator, tmp_path):
    write_table(tmp_path / name, ["a", "b"], [["=1", -1], ['x;=2,\t"é"\n', None]])
    with (tmp_path / name).open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.reader(file, delimiter=separator))
    assert rows == [["a", "b"], ["'=1", "-1"], ['x;=2,\t"é"\n', ""]]
