"""Does drift fail the right profiles? `python -m benchmarks.drift SET [SET ...]`.

Random weight profiles are judged twice on each set: with its labels, and with them withheld.
"""

import random
from collections import Counter
from pathlib import Path

import typer
from msgspec.structs import replace

from benchmarks.timing import row
from graphrag import Profile, evaluate, read_queries
from graphrag.model import PARTS

LARGE_LOSS = 0.08
SPREADS = 0.05, 0.15, 0.4, 0.8, 1.5
"""Of a weight's logarithm: from a nudge to a different retriever."""


def random_profiles(count: int, seed: int) -> dict[str, Profile]:
    draw = random.Random(seed)
    return {"default": Profile()} | {
        f"p{n}": Profile(
            weights={p: draw.lognormvariate(0, SPREADS[n % len(SPREADS)]) for p in PARTS}
        )
        for n in range(count)
    }


def main(sets: list[Path], profiles: int = 63, seed: int = 0) -> None:
    row("top-k", "harmless given HARD-FAIL", "harmful given HARD-FAIL", "losses over 0.08 caught")
    for top_k in 3, 5, 10:
        tally: Counter[str] = Counter()
        for folder in sets:
            queries, sweep = read_queries(folder / "queries.jsonl"), random_profiles(profiles, seed)
            known, blind = (
                evaluate(asked, sweep, documents=folder / "documents.jsonl", top_k=top_k).summary[
                    "profiles"
                ]
                for asked in (queries, [replace(query, relevant={}) for query in queries])
            )
            for name in list(sweep)[1:]:
                truth, drift = known[name]["status"], blind[name]["status"]
                tally[truth] += 1
                tally[f"{truth} failed"] += drift == "HARD-FAIL"
                if known[name]["versus_baseline"]["delta"] < -LARGE_LOSS:
                    tally["large"] += 1
                    tally["large failed"] += drift in ("WARN", "HARD-FAIL")
        row(
            top_k,
            *(
                f"{tally[f'{kind} failed']} of {tally[kind]}"
                for kind in ("PASS", "HARD-FAIL", "large")
            ),
        )


if __name__ == "__main__":
    typer.run(main)
