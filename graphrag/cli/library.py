"""A workspace's first stage: note the library's hash, so that an upgrade reruns the rest."""

import sys
from pathlib import Path

from graphrag.hashing import hash_code

if __name__ == "__main__":
    out = Path(sys.argv[1])
    out.parent.mkdir(parents=True, exist_ok=True)
    out.write_bytes(f"{hash_code()}\n".encode())
