"""Text analysis, entities, the graph and its storage."""
