"""Getting labels and scopes for questions: which hits to judge, the judgment log, and grouping."""
