"""How likely it is that some words are meant as the name that they spell, from 0 to 1."""

SURE = 1.0
"""Written with capitals, or as an identifier."""
UNCASED_PHRASE, UNCASED_WORD = 0.9, 0.6
"""A known name, in a text or a script that has no capitals."""
PARTLY_CAPITALISED = 0.8
LOWER_CASE_PHRASE, LOWER_CASE_WORD = 0.4, 0.2
CAPITAL_BY_PLACE = 0.3
"""A word that opens a sentence, or a whole heading. The rest of the corpus decides if it is one."""
INSIDE_NAME, INSIDE_LONGER_FORM = 0.5, 0.9
"""The factors for "Paris" in "Paris, Texas", and for "Harald III" in "King Harald III"."""
