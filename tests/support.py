"""What the tests share: running commands, and making small inputs."""

import json
import os
import random
import re
import shlex
import subprocess
from pathlib import Path

from in_process import PROGRAMS, run_in_process

from graphrag import Document, Query, Quote, Relation
from graphrag.evaluation.aggregate import aggregate
from graphrag.evaluation.per_query import PerQuery
from graphrag.evaluation.verdicts import Gate
from graphrag.io.runs import read_run
from graphrag.profiles import sweep
from graphrag.profiles.collection import Collection
from graphrag.profiles.registry import Registry
from graphrag.profiles.run_file import RunFile

ROOT = Path(__file__).parents[1]
REFERENCE = ROOT / "tests/reference"
SAMPLE = ["--dataset", ROOT / "data/sample_documents.json"]


def run(*command, expect=0, env=None, process=False, **options):
    """Run a command. `graphloop` and `dvc` run in this process, unless they need their own.

    They need one if `process` is true, and for any option but `cwd`, `env` and `input`.
    """
    command, env = list(map(str, command)), os.environ | (env or {})
    if command[0] in PROGRAMS and not process and options.keys() <= {"cwd", "input"}:
        done = run_in_process(command, env=env, **options)
    else:
        done = subprocess.run(command, capture_output=True, encoding="utf-8", env=env, **options)
    assert done.returncode == expect, done.stdout + done.stderr
    return done


def run_script(script, expect=0):
    """A script of the docs, a line at a time; `expect` is for the last. Return what it printed."""
    said, lines = "", script.strip().splitlines()
    for line in lines:
        words, status = shlex.split(line, comments=True), expect * (line is lines[-1])
        if words[0] == "cd":
            os.chdir(words[1])
        else:
            said += run(
                *words if words[0] in PROGRAMS else ("bash", "-c", line), expect=status
            ).stdout
    return " ".join(said.split())


def graphloop(*arguments, **options):
    return run("graphloop", *arguments, **options).stdout


def refused(*arguments, **options):
    """The message with which the command turns its input down."""
    said = run("graphloop", *arguments, expect=2, **options).stderr
    assert "Traceback" not in said
    return said


def git(*arguments, **options):
    return run("git", *arguments, **options).stdout.rstrip()


def repro(*options, **how):
    """The stages that ran, but for a workspace's check of the library."""
    ran = re.findall(r"Running stage '(.+)'", run("dvc", "repro", *options, **how).stdout)
    return [stage for stage in ran if stage != "library"]


def streaks():
    profiles = load("reports/history.json")["profiles"]
    return {
        name: "skipped" if p["status"] == "skipped" else p["streak"] for name, p in profiles.items()
    }


def load(path):
    return json.loads(Path(path).read_bytes())


def write(path, content):
    """Text and bytes go as they are, anything else as JSON."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    if not isinstance(content, (str, bytes)):
        content = json.dumps(content, ensure_ascii=False)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def edit(path, old, new):
    text = Path(path).read_text(encoding="utf-8")
    assert old in text
    write(path, text.replace(old, new, 1))


def contents(*folders):
    return {
        path.relative_to(folder).as_posix(): path.read_bytes()
        for folder in map(Path, folders)
        for path in sorted(folder.rglob("*"))
        if path.is_file()
    }


def run_profiles(index, queries, profiles, top_k, scheduler=None):
    """The sweep of some profiles or retrievers over an index that is already built."""
    collection = None if index is None else Collection([])
    if collection:
        collection.index = index
    retrievers = Registry((profile.name, profile) for profile in profiles).all()
    return sweep.run_profiles(retrievers, queries, collection, top_k, scheduler=scheduler)


run_file = RunFile.of_rankings


def read_ranked(path, notes=None):
    """A run file as each query's (id, score) pairs. Any note on it is added to `notes`."""
    hits, note = read_run(path)
    if note and notes is not None:
        notes.append(note)
    return hits.rows_by_key("label")


def hits(report):
    return dict(report.per_query.select("profile", "hits").rows())


def fingerprint(path):
    return Registry.of_files([Path(path)]).all()[0].fingerprint


def write_run(path, rankings):
    lines = (
        f"{label} Q0 {id_} {rank} {-rank} run\n"
        for label, ids in rankings.items()
        for rank, id_ in enumerate(ids, 1)
    )
    return write(path, "".join(lines))


def verdicts(queries, runs, top_k=3, judgments=None):
    """The verdict on each set of rankings, by name, against the first."""
    found = run_profiles(None, queries, [run_file(*named) for named in runs.items()], top_k)
    return aggregate(PerQuery.of(found, judgments or ()), Gate())


def judge(queries, baseline, profile, top_k=3, judgments=None):
    return verdicts(queries, {"base": baseline, "new": profile}, top_k, judgments)["new"]


def random_corpus(seed, size=60, questions=20):
    """Documents that name each other, and labelled questions about them."""
    draw = random.Random(seed)

    def word():
        return "".join(draw.choice("bdgklmnprt") + draw.choice("aiou") for _ in range(3))

    words = [word() for _ in range(80)]
    titles = [f"{word()} {word()}".title() for _ in range(size)]

    def sentence():
        return (
            " ".join(["It", *draw.sample(words, 4), draw.choice(titles), draw.choice(words)]) + "."
        )

    documents = [
        Document(
            f"d{number}",
            title,
            " ".join(sentence() for _ in range(draw.randint(0, 4))),
            relations=tuple(
                Relation(title, draw.choice(["uses", "owns"]), draw.choice(titles))
                for _ in range(number % 3)
            ),
        )
        for number, title in enumerate(titles)
    ]
    queries = [
        Query(
            f"q{n}",
            " ".join([*draw.sample(words, 3), d.title * (n % 2)]),
            f"c{n % 3}",
            (f"t{n % 4}",),
            {d.id: 1},
        )
        for n, d in enumerate(draw.choices(documents, k=questions))
    ]
    return documents, queries


def prose(draw, sentences):
    def word():
        return "".join(draw.choices("abcdefghiklmnoprstu", k=draw.randint(2, 9)))

    return " ".join(" ".join(word() for _ in range(9)).capitalize() + "." for _ in range(sentences))


def long_documents(seed, questions=30):
    """Each question is the start of its first quote."""
    draw = random.Random(seed)
    documents = [Document(f"d{n}.md", f"Title {n}", prose(draw, 80)) for n in range(3)]
    queries = []
    for n in range(questions):
        document = draw.choice(documents)
        starts = [at := draw.randrange(len(document.text) - 900), at + draw.randint(20, 500)]
        quotes = [
            Quote(document.text[s : s + draw.randint(60, 200)], document.id, s) for s in starts
        ]
        queries.append(Query(f"q{n}", quotes[0].text[:30], evidence=tuple(quotes)))
    return documents, queries
