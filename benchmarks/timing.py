"""What the speed benchmarks share."""

import os
import random
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

import msgspec

from graphrag.io.files import write_json

ENVIRONMENT = os.environ | {
    "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
}


def side_by_side(
    *works: Callable[[], object], rounds: int = 3, clock: Callable[[], float] = time.perf_counter
) -> list[float]:
    """The median seconds of each, taking turns so that a slow moment hits them all."""
    seconds: list[list[float]] = [[] for _ in works]
    for _ in range(rounds):
        for work, taken in zip(works, seconds, strict=True):
            start = clock()
            work()
            taken.append(clock() - start)
    return [median(taken) for taken in seconds]


def process(*command: object, cwd: Path | None = None, **environment: object) -> int:
    """Run a command, and return its peak memory in bytes."""
    variables = ENVIRONMENT | {name: str(value) for name, value in environment.items()}
    with subprocess.Popen(
        list(map(str, command)), cwd=cwd, env=variables, stdout=subprocess.DEVNULL
    ) as child:
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise SystemExit(f"failed: {command}")
    return usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def measured(*command, **options) -> str:
    """The time and peak memory of a process."""
    start = time.perf_counter()
    peak = process(*command, **options)
    return f"{time.perf_counter() - start:.1f} s, {peak / 2**30:.2f} GiB"


def write_lines(path: Path, rows: list) -> Path:
    path.write_bytes(msgspec.json.Encoder().encode_lines(rows))
    return path


def write_profiles(folder: Path, count: int) -> Path:
    """Random profiles, of which the first is the default."""
    draw = random.Random(0)
    for number in range(count):
        weights = {part: round(draw.uniform(0.5, 2), 2) for part in ("edge", "path", "coverage")}
        write_json(folder / f"p{number:03}.json", {"weights": weights if number else {}})
    return folder


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)
