"""The search itself, compiled by numba. tests/plain_search.py is the same in plain Python."""
