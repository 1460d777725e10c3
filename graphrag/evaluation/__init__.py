"""Runs to verdicts: comparison, quality, scopes and gates. It never sees the index."""
