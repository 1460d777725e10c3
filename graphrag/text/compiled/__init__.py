"""The loops over every byte and piece of a text, compiled by numba, which is slow to import."""
