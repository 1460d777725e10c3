"""Pages of any markup to documents in light Markdown, with their links."""
