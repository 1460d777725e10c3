"""The `graphloop` command: options in, one call, text out."""
