"""The first stage of a workspace made by release 0.1.0 runs this, and so learns what to do."""

import sys

if __name__ == "__main__":
    print("error: this workspace is from graphloop 0.1.0; run `graphloop upgrade`", file=sys.stderr)
    sys.exit(2)
