"""`python -m graphrag` is the `graphloop` command."""

from graphrag.cli.main import main

main()
