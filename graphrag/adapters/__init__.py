"""The retriever as other frameworks want it. Each module needs the extra of its name."""
