"""Views of a summary and a history: text, Markdown, HTML and DVC metrics."""
