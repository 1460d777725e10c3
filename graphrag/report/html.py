"""`report.html`: one file that needs no network.

The verdict is plain HTML. Everything else is drawn by the modules in page/, from data in the file.
"""

import base64
import hashlib
import re
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from graphrag.parallel import in_threads
from graphrag.report.inputs import ReportInputs
from graphrag.report.page_figures import figures
from graphrag.report.page_hits import Pools
from graphrag.report.page_packing import Block, pack
from graphrag.report.page_passages import Passages
from graphrag.report.skipping import advise
from graphrag.report.summary import Summary, why_advised
from graphrag.report.verdict import tally, verdict_lines

MOST_DATA_BYTES = 9_500_000
_HIT_SHARES, _PASSAGE_SHARES = (1, 0.25, 0.1), (1, 0.75, 0.5, 0.25)
"""Of their budgets. These are tried in turn, until the packed data fits."""

_SOURCES = Path(__file__).with_name("page")
_IMPORT = re.compile(r'(?m)^import \{[^}]*\} from "\./(.+)";\n')
_EXPORT = re.compile(r"(?m)^export ")
_COMMAND = re.compile(r"`(graphloop .+)`")


def render_html(inputs: ReportInputs) -> str:
    summary, history = inputs.summary, inputs.history
    pages = Environment(
        loader=FileSystemLoader(_SOURCES),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    pages.filters |= {"digest": _digest, "with_commands": _with_commands}
    return pages.get_template("report.html").render(
        title=_title(inputs),
        summary=summary,
        history=history,
        verdict=verdict_lines(summary),
        leaders=_leaders(summary),
        skipped=[advise(skip, history) for skip in summary.skipped_profiles],
        actions=[(item, why_advised(item)) for item in summary.actions],
        blocks=_blocks(inputs),
        style=Markup((_SOURCES / "report.css").read_text(encoding="utf-8")),
        script=Markup(_joined_modules("main.js", set())),
    )


def _title(inputs: ReportInputs) -> str:
    summary, history = inputs.summary, inputs.history
    when = f"Iteration {history.iteration}, {history.namespace}. " if history else ""
    best = f" Best: {summary.best}." if summary.best else ""
    return f"{when}{tally(summary)}{best}"


def _leaders(summary: Summary) -> list[str]:
    names = dict.fromkeys([summary.best, summary.best_without_harm])
    return [name for name in names if name and name != summary.baseline]


def _blocks(inputs: ReportInputs) -> dict[str, Block]:
    """Every figure, and as many hits and passages as fit."""
    blocks: dict[str, Block] = {}
    unpacked = figures(inputs)
    for hit_share in _HIT_SHARES:
        pools = Pools(inputs, hit_share)
        passages = Passages(inputs.corpus, inputs.sweep, pools)
        unpacked |= pools.blocks(passages.titles)
        for passage_share in _PASSAGE_SHARES:
            blocks |= _packed(passages.blocks(passage_share) | unpacked)
            unpacked = {}
            if sum(len(block.text) for block in blocks.values()) <= MOST_DATA_BYTES:
                return blocks
    return blocks


def _packed(values: dict[str, Any]) -> dict[str, Block]:
    return dict(zip(values, in_threads(pack, list(values.values())), strict=True))


def _joined_modules(name: str, seen: set[str]) -> str:
    """A module after all that it imports, as one script. So no two may declare the same name."""
    seen.add(name)
    source = (_SOURCES / name).read_text(encoding="utf-8")
    needed = [_joined_modules(n, seen) for n in _IMPORT.findall(source) if n not in seen]
    return "\n".join([*needed, _EXPORT.sub("", _IMPORT.sub("", source))])


def _digest(text: str) -> Markup:
    """As a Content Security Policy names the one script, or style, that may run."""
    return Markup(f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'")


def _with_commands(sentence: str) -> Markup:
    return Markup(_COMMAND.sub(r"<code>\1</code>", str(Markup.escape(sentence))))
