"""The loop's rules: streaks, actions, exclusion, retrials and the ledger."""

import random
import resource
import shutil

import pytest
from msgspec.structs import replace
from support import ROOT, edit, write

from graphrag import InputError, Profile, Query
from graphrag.labelling.judgment_log import JudgmentLog, read_judgments
from graphrag.loop.exclusion import select
from graphrag.loop.history import build_history, recommend
from graphrag.loop.ledger import latest, read_ledger, seal
from graphrag.loop.params import Exclusion
from graphrag.loop.stored import Context, Iteration, Outcome
from graphrag.model import Judgment
from graphrag.profiles.graph_retriever import GraphRetriever


class Loop:
    """Iterations of one profile, `p`, whose verdicts are given, on a real ledger."""

    def __init__(self, folder):
        self.folder = folder / "iterations"
        self.folder.mkdir(parents=True)
        self.context = Context("queries", "baseline", "gate", 3, "corpus", "library")
        self.profile = Profile(name="p", path="configs/p.json")
        self.rules, self.namespace = Exclusion(), "main"

    def evaluate(self, status, scope="overall"):
        ledger = read_ledger(self.folder)
        last = latest(ledger, self.namespace)
        profiles = [GraphRetriever(p) for p in (Profile(), self.profile) if p]
        self.selection = select(
            profiles, self.context, self.rules, last and ("report", last.report)
        )
        outcomes = {}
        for active in self.selection.active:
            own = status if active.name == "p" else "PASS"
            failing = {} if own == "PASS" else {scope: own}
            outcomes[active.name] = Outcome(
                active.path, active.fingerprint, own, failing, False, False
            )
        skipped = [skip.profile_name for skip in self.selection.skipped]
        current = Iteration(
            len(ledger) + 1, self.namespace, "default", self.context, outcomes, skipped
        )
        self.history = build_history([*(entry.iteration for entry in ledger), current], 3)
        self.report = recommend(self.history, last and last.report)
        return ledger

    def step(self, status="HARD-FAIL", scope="overall"):
        """Evaluate and seal; return the profile's streak or state, and any action."""
        ledger = self.evaluate(status, scope)
        seal(
            self.folder, ledger, self.history.current, self.report, self.folder.with_name("scratch")
        )
        streaks = self.history.profiles["p"]
        state = streaks.streak if "p" in self.history.current.outcomes else streaks.status
        return " ".join([state, *(item.recommended_action for item in self.report.profiles)])

    def exclude(self):
        assert [self.step() for _ in range(4)][-1] == "skipped"


@pytest.fixture
def loop(tmp_path):
    return Loop(tmp_path)


def test_the_eleven_iterations_of_a_failing_profile(loop):
    seen = []
    for number in range(1, 12):
        if number == 5:
            loop.context = replace(loop.context, corpus="edited")
        if number == 11:
            loop.profile = replace(loop.profile, weights={"path": 2})
        seen.append(loop.step())
        if number == 10:
            assert loop.selection.skipped[0].source_iteration == 3
    assert seen == [
        "HARD-FAILx1",
        "HARD-FAILx2",
        "HARD-FAILx3 exclude-candidate",
        *["skipped"] * 5,
        "HARD-FAILx4 exclude-candidate",
        "skipped",
        "HARD-FAILx1",
    ]
    assert loop.report.registry == []
    assert loop.history.changes == {5: ["corpus"]}
    assert loop.history.profiles["p"].edited_in == [11]


def test_with_nothing_changed_it_stays_out(loop):
    loop.exclude()
    loop.profile = replace(loop.profile, weights={"path": 1.0})  # says what `{}` says
    assert {loop.step() for _ in range(12)} == {"skipped"}


@pytest.mark.parametrize(
    "change", [{"queries": "new"}, {"baseline": "new"}, {"gate": "new"}, {"top_k": 5}]
)
def test_a_new_question_gets_a_retrial_at_once(loop, change):
    loop.exclude()
    loop.context = replace(loop.context, **change)
    assert loop.step(scope="tag:other") == "HARD-FAILx4 exclude-candidate"
    assert next(iter(change)).replace("_", "-") in loop.selection.readmitted[0].reason
    assert loop.step() == "skipped"


def test_anything_but_a_hard_fail_on_retrial_lifts_the_exclusion(loop):
    loop.exclude()
    loop.context = replace(loop.context, gate="new")
    assert [loop.step("WARN"), loop.step()] == ["WARNx1", "HARD-FAILx1"]


def test_a_wandering_origin_is_stale_but_brings_no_action(loop):
    assert [loop.step(scope=f"tag:{n}") for n in range(3)][-1] == "HARD-FAILx3"
    assert (loop.history.stale_status_queue, loop.history.stale_origin_queue) == (["p"], {})


def test_overrides_leave_provenance(loop):
    loop.exclude()
    for rules, reason in (
        (Exclusion(always_keep=["p.json"]), "always_keep"),
        (Exclusion(enabled=False), "enabled"),
    ):
        loop.rules = rules
        assert loop.step().startswith("HARD-FAIL")
        assert reason in loop.selection.readmitted[0].reason
    loop.rules = Exclusion(always_skip=["p"])
    assert loop.step() == "skipped"
    assert loop.selection.skipped[0].action_reason == "listed in always_skip"


@pytest.mark.parametrize(
    ("rules", "problem"),
    [
        (Exclusion(always_skip=["default"]), "the baseline"),
        (Exclusion(always_skip=["p"], always_keep=["p"]), "choose one"),
        (Exclusion(always_keep=["typo"]), '"typo"'),
    ],
)
def test_contradictory_overrides_are_refused(loop, rules, problem):
    loop.rules = rules
    with pytest.raises(InputError, match=problem):
        loop.step()


def test_absence_is_not_a_skip_and_lifts_nothing(loop):
    loop.exclude()
    profile, loop.profile = loop.profile, None
    assert loop.step() == "absent"
    loop.profile = profile
    assert loop.step() == "skipped"


def test_namespaces_share_only_the_numbers(loop):
    loop.exclude()
    loop.namespace = "other"
    assert loop.step("PASS") == "PASSx1"
    loop.namespace = "main"
    assert loop.step() == "skipped"
    assert list(loop.history.profiles["p"].iterations) == [1, 2, 3, 4, 6]


@pytest.mark.parametrize("seed", range(10))
def test_reruns_never_count(tmp_path, seed):
    draw, once, often = random.Random(seed), Loop(tmp_path / "a"), Loop(tmp_path / "b")
    statuses = ["PASS", "WARN", *["HARD-FAIL"] * 4]
    for _ in range(15):
        if draw.random() < 0.3:
            once.context = often.context = replace(
                once.context, **{draw.choice(["corpus", "gate"]): str(draw.random())}
            )
        for _ in range(draw.randrange(3)):
            often.evaluate(draw.choice(statuses))
        status = draw.choice(statuses)
        assert once.step(status) == often.step(status)
        assert (once.history, once.report) == (often.history, often.report)


@pytest.mark.parametrize(
    ("damage", "problem"),
    [
        (lambda at: shutil.rmtree(at / "0002"), "gap"),
        (lambda at: shutil.rmtree(at), "does not exist"),
        (lambda at: (at / "0002/statuses.json").unlink(), "0002"),
        (
            lambda at: write(at / "0003/history-stale-origin-actions.json", "{"),
            "0003.*not valid JSON",
        ),
        (
            lambda at: write(at / "0004/history-stale-origin-actions.json", {"profiles": []}),
            "after it was sealed",
        ),
        (lambda at: edit(at / "0001/statuses.json", "HARD-FAIL", "PASS"), "after it was sealed"),
        (lambda at: edit(at / "0001/statuses.json", '"format": 1', '"format": 2'), "upgrade"),
    ],
)
def test_a_damaged_ledger_is_refused(loop, damage, problem):
    loop.exclude()
    damage(loop.folder)
    with pytest.raises(InputError, match=problem):
        read_ledger(loop.folder)


def test_a_ledger_of_format_1_opens_whole():
    entries = read_ledger(ROOT / "tests/stored/format-1")
    history = build_history([entry.iteration for entry in entries], 3)
    assert history.profiles["path_bridge_focus"].streak == "HARD-FAILx3"
    [standing] = entries[-1].report.registry
    assert (standing.profile_name, standing.source_iteration) == ("path_bridge_focus", 3)


def test_other_line_ends_are_no_damage(loop):
    loop.exclude()
    before = read_ledger(loop.folder)
    for path in loop.folder.rglob("*.json"):
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert read_ledger(loop.folder) == before


def test_the_entries_of_two_branches_do_not_mix(tmp_path):
    ours, theirs = Loop(tmp_path / "ours"), Loop(tmp_path / "theirs")
    ours.step("PASS")
    theirs.step("WARN")
    theirs.step("WARN")
    shutil.copytree(theirs.folder / "0002", ours.folder / "0002")
    with pytest.raises(InputError, match="two branches"):
        read_ledger(ours.folder)


def judged(path, *ids):
    query = Query("q", "Où ça?")
    made = [(query, Judgment(query.key(), id_, 1, "Zoë")) for id_ in ids]
    JudgmentLog(path, quotes_questions=True).add(made)
    return [judgment.document for judgment in read_judgments(path)]


def test_half_a_judgment_is_dropped_wherever_it_was_cut(tmp_path):
    log = tmp_path / "judgments.jsonl"
    judged(log, "a", "b")
    whole = log.read_bytes()
    for cut in range(whole.index(b"\n") + 1, len(whole)):
        write(log, whole[:cut])
        kept = ["a", "b"] if cut == len(whole) - 1 else ["a"]
        assert [judgment.document for judgment in read_judgments(log)] == kept
        assert judged(log, "c") == [*kept, "c"]
    write(log, whole[:20] + b"\n" + whole)
    with pytest.raises(InputError, match="line 1"):
        read_judgments(log)


def test_a_full_disk_leaves_no_half_judgment(tmp_path):
    log, limits = tmp_path / "judgments.jsonl", resource.getrlimit(resource.RLIMIT_FSIZE)
    judged(log, "a")
    whole = log.read_bytes()
    resource.setrlimit(resource.RLIMIT_FSIZE, (len(whole) + 20, limits[1]))
    try:
        with pytest.raises(OSError, match="too large"):
            judged(log, "b")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert log.read_bytes() == whole
