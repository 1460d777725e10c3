"""Time and memory of `graphloop questions --log` on a million rows, with ten hits in each.

python benchmarks/logs.py
"""

import json
import os
import random
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

ROWS = 1_000_000


def write_log(path: Path, all_differ: bool) -> None:
    """Questions of eight words, asked as often as Zipf's law says, or each only once."""
    draw = random.Random(0)
    words = ["".join(draw.choices("etaoinshrdlu", k=draw.randint(2, 9))) for _ in range(4096)]
    with path.open("w", encoding="utf-8") as file:
        for row in range(ROWS):
            number = row if all_differ else int(ROWS ** draw.random())
            bits = number * 0x9E3779B97F4A7C15F39CC0605CEDC835
            text = " ".join(words[(bits >> 12 * at) % 4096] for at in range(2, 10))
            text += {0: f" from u{number}@example.com", 1: f" error {number}"}.get(number % 20, "")
            hits = [f"docs/{(bits >> 8 * at) % 50_000}.md" for at in range(2, 12)]
            search = {"time": 1_800_000_000 + row / 2, "user": f"u{row % 9973}", "query": text}
            print(json.dumps(search | {"hits": hits}), file=file)


def main() -> None:
    for all_differ in False, True:
        with TemporaryDirectory() as folder:
            write_log(log := Path(folder, "log.jsonl"), all_differ)
            for name, options in ("sample", ["--sample", "1000"]), ("all", []):
                out = ["--log", str(log), "--out", str(log.with_name(f"{name}.csv"))]
                start = time.perf_counter()
                command = [sys.executable, "-m", "graphrag", "questions", *out, *options]
                with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
                    said = process.stdout.read().partition(" in ")[0]
                    _, _, used = os.wait4(process.pid, 0)
                print(
                    f"{said}, writing {name}: {time.perf_counter() - start:.1f} s "
                    f"({used.ru_utime + used.ru_stime:.1f} s of CPU), {used.ru_maxrss >> 10} MiB"
                )


if __name__ == "__main__":
    main()
