"""The `graphloop` command, the one-shot sweep and the workspace scaffold."""
