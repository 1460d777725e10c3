"""What a profile can be: the graph retriever, a run file, the user's function, or a fusion."""
