"""Profiles to runs to verdicts to a Report; and the checks, labelling and grouping around it."""
