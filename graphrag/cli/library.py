"""A workspace's first stage: note the library's hash, so that an upgrade reruns the rest."""

import sys
from pathlib import Path

from graphrag.formats.syntax import write_text
from graphrag.hashing import hash_code

if __name__ == "__main__":
    write_text(Path(sys.argv[1]), f"{hash_code()}\n")
