"""Estimating the gap to the baseline from a sample of judged hits, without bias.

The gap in DCG is a sum of weight times grade over the hits that differ. Each such hit has a fixed
random number, and its priority is that number over how much it can move the gap. In each cluster,
the sample is the hits that have been judged, from the lowest priority up (priority sampling, by
Duffield et al., 2007). So the judgments alone say what was sampled, and profiles share them.

A query's estimate is the sum of weight x (prediction + [sampled] x (grade - prediction) / chance).
Where a model has judged a larger sample, its grades are the predictions that people's correct.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

from graphrag.evaluation.compare import Columns, paired_hits
from graphrag.evaluation.judged import PASSAGE, with_grades, with_judgments
from graphrag.evaluation.labelled import has_complete_labels
from graphrag.model import RUN_FILE, Judgments, Sweep

FEWEST_JUDGMENTS = 20
"""A smaller sample gives no estimate, unless it leaves nothing out."""
_MOST_HOLES = 0.1
"""The share of a sample that may lack a grade, as where a colleague passed over a row."""
_FOLDS = 5  # no hit's prediction is fitted to its own question's grades
_PRIOR_JUDGMENTS = 3  # that are taken to vary as predicted, before any has been seen
_SMALL_SAMPLE = 40  # judgments, at which the predictions are half trusted
_THIRD_RANK = 0.5  # its discount
_LIKELIEST = 0.9  # no hit is surer than this to be relevant
_RIDGE = 0.3
_RANK_EXPONENT = 0.75
"""A grade's deviation goes as this power of the hit's discounts: higher hits are likelier to be
relevant. A wrong guess here, or in the next, costs judgments and biases nothing."""
_AFTER_A_NO = 0.4
"""The share of that deviation which is left once a model has turned the hit down."""

Floats = NDArray[np.float64]
Bools = NDArray[np.bool_]


def hits_to_judge(
    sweep: Sweep, judgments: Judgments, relevant_from: float | None, by_passage: bool = False
) -> pl.DataFrame:
    """The rows of `paired_hits` for the queries whose labels are not complete, with their grades.

    `known` is a grade that needs no sampling, such as a label's. `person_priority` and
    `model_priority` are null where a hit needs no judge. Chunks are judged one by one if
    `by_passage` is set, or once any has been; otherwise a document's first chunk stands for it.
    """
    queries, hits = sweep.queries, sweep.hits
    hits = hits.filter(~has_complete_labels(sweep, relevant_from)[hits["query"]])
    if sweep.profiles[0].kind == RUN_FILE:  # whose rivals must not gain from its being cut short
        depths = (sweep.by_rank("rank")[0] > 0).sum(axis=1)
        hits = hits.filter(hits["rank"].to_numpy() <= depths[hits["query"]])
    by_passage = by_passage or any(judgment.chunk for judgment in judgments)
    hits = hits.with_columns(PASSAGE if by_passage else pl.lit(None, pl.String).alias("passage"))

    hit = ["query", "document", "passage"]
    items = hits.group_by(hit).agg(is_empty=pl.col("characters").max() == 0).sort(hit)
    keys = [query.key() for query in queries]
    labelled = with_judgments(
        queries, [j for j in judgments if not j.is_sampled and not j.by_model]
    )
    askings = pl.DataFrame({"key": keys, "count": [query.weight for query in queries]})
    items = with_grades(items, sweep, judgments).with_columns(
        label=pl.Series(
            [labelled[n].relevant.get(id_) for n, id_ in items.select(hit[:2]).iter_rows()],
            dtype=pl.Float64,
            strict=False,
        ),
        random=pl.Series(
            [_uniform(keys[n], id_, passage) for n, id_, passage in items.select(hit).iter_rows()],
            dtype=pl.Float64,
        ),
        fold=pl.Series([int(key, 16) % _FOLDS for key in keys]).gather(items["query"]),
        cluster=pl.Series([query.cluster or "" for query in queries]).gather(items["query"]),
        askings=askings.select(pl.col("count").sum().over("key"))["count"].gather(items["query"]),
    )
    label, person = pl.col("label"), pl.col("person")
    is_labelled = label.is_not_null() & (pl.col("passage").is_null() | (label <= 0))
    known = pl.when("is_empty").then(0).when(is_labelled).then(pl.coalesce(person, label))
    is_open = pl.col("known").is_null() & (pl.col("weight") != 0)
    deviation = (pl.col("own") + pl.col("baseline")) ** _RANK_EXPONENT
    reach = pl.col("askings") * pl.col("weight").abs() * deviation
    # People's sample leans on a model's grades only if those came first, and so never changes it.
    first = next((judgment for judgment in judgments if judgment.is_sampled), None)
    is_screened = (
        pl.col("model").is_not_null().filter(is_open).mean().over("profile") > 1 - _MOST_HOLES
    )
    leaning = pl.when(pl.col("model") <= 0).then(_AFTER_A_NO).otherwise(1)
    leaning = pl.when(is_screened, bool(first and first.by_model)).then(leaning).otherwise(1)
    return (
        paired_hits(sweep, hits, hit[1:])
        .join(items, hit, "left", nulls_equal=True, maintain_order="left")
        .with_columns(known=known.clip(0))
        .with_columns(model_priority=pl.when(is_open).then("random") / reach)
        .with_columns(person_priority=pl.col("model_priority") / leaning)
    )


def estimate_columns(
    sweep: Sweep, judgments: Judgments, relevant_from: float | None, labels: Columns
) -> Columns:
    """The per-query table's estimates, which are NaN for a profile that has no sample.

    `labels` has the columns that the labels gave. A query whose labels are complete keeps its gap.
    """
    shape = labels["delta"].shape
    columns = {name: np.full(shape, np.nan) for name in _Estimate._fields}
    ungraded, by_model = labels["ungraded"].copy(), np.zeros(shape, bool)
    if any(judgment.is_sampled for judgment in judgments):
        pairs = hits_to_judge(sweep, judgments, relevant_from)
        is_exact = has_complete_labels(sweep, relevant_from)
        for (number,), hits in pairs.group_by(pl.col("profile").to_physical()):
            comparison = _Comparison(hits)
            ungraded[number] = comparison.by_query(comparison.is_left, shape[1])
            if comparison.is_sampled:
                by_model[number] = comparison.is_by_model
                estimate = comparison.estimate(shape[1], sweep.top_k)._asdict()
                for name in "estimate", "estimate_at_worst", "estimate_at_best":
                    estimate[name] = np.where(is_exact, labels["delta"][number], estimate[name])
                for name, values in estimate.items():
                    columns[name][number] = values
    by_passage = np.full(shape, any(judgment.chunk for judgment in judgments))
    return columns | {"ungraded": ungraded, "sample_by_model": by_model, "by_passage": by_passage}


class _Estimate(NamedTuple):
    """Columns of the per-query table, for one profile."""

    estimate: Floats
    estimate_at_worst: Floats
    estimate_at_best: Floats
    sampling_variance: Floats
    sampled: Floats
    """How many of its hits are in the sample."""
    judged_delta: Floats
    """The gap by the hits that have a grade, in the sample or not; NaN if none is relevant."""


class _Sample(NamedTuple):
    """What one kind of judge has sampled of a comparison's hits."""

    grades: Floats
    """NaN for a hit with none."""
    is_drawn: Bools
    chances: Floats

    @property
    def is_graded(self) -> Bools:
        return self.is_drawn & ~np.isnan(self.grades)

    @property
    def inverse_chances(self) -> Floats:
        """0 for a hit that was not drawn."""
        return self.is_drawn / self.chances


class _Comparison:
    """One profile's rows of `hits_to_judge`."""

    def __init__(self, hits: pl.DataFrame) -> None:
        self._hits, self._weights = hits, hits["weight"].to_numpy()
        self._known = hits["known"].to_numpy()
        self._is_open = hits["model_priority"].is_not_null().to_numpy()
        people, self._models = (self._sample(kind) for kind in ("person", "model"))
        self.is_by_model = not self._is_enough(people) and self._is_enough(self._models)
        self._deciding, judges = people, "person_by"
        if self.is_by_model:
            grades = np.where(np.isnan(people.grades), self._models.grades, people.grades)
            self._deciding, judges = self._models._replace(grades=grades), "model_by"
        self.is_sampled = self._is_enough(self._deciding)
        self.is_left = self._is_open & hits[judges].is_null().to_numpy()

    def by_query(self, values: NDArray[np.generic], queries: int) -> Floats:
        return np.bincount(self._hits["query"], np.nan_to_num(values), queries).astype(float)

    def estimate(self, queries: int, top_k: int) -> _Estimate:
        """In units of the ideal DCG of a typical question, so that it reads as a gap in nDCG."""
        sample, weights = self._deciding, self._weights
        seen = np.append(sample.grades[sample.is_graded], self._known[~np.isnan(self._known)])
        top = float((seen**2).sum() / seen.sum()) if seen.any() else 1.0  # a relevant hit's grade
        own, baseline = self._hits["own"].to_numpy(), self._hits["baseline"].to_numpy()
        highest_rank = np.maximum(own, baseline)
        by_ranks = self._predicted([own * baseline, highest_rank, highest_rank**2], 0, seen.max())

        def spread(predicted: Floats, classes: Bools) -> Floats:
            """The variance of a grade that is either 0 or `top`. Few judgments may have missed some
            kind of hit, so predictions are drawn towards the mean grade of their class."""
            sampled, size = classes[sample.is_graded], sample.is_graded.sum()
            sums = np.bincount(sampled, sample.grades[sample.is_graded], 2)
            means = ((sums + top / 2) / (np.bincount(sampled, minlength=2) + 1))[
                classes.astype(int)
            ]
            likely = (size * predicted + _SMALL_SAMPLE * means) / (size + _SMALL_SAMPLE)
            likely = likely.clip(max=_LIKELIEST * top)
            return likely * (top - likely)

        before = spread(by_ranks, highest_rank >= _THIRD_RANK)
        predicted, expected = by_ranks, by_ranks
        variances = before * (1 / sample.chances - 1)
        if not self.is_by_model and self._models.is_graded.any():
            predicted, first_phase = self._with_models(by_ranks, highest_rank, seen.max())
            expected = by_ranks + first_phase.inverse_chances * (predicted - by_ranks)
            left = self._calibrated(spread(predicted, first_phase.grades > 0), predicted)
            variances = before * (1 / first_phase.chances - 1)
            variances += left * (1 / sample.chances - 1 / first_phase.chances)
        expected = expected + sample.inverse_chances * np.nan_to_num(sample.grades - predicted)
        grades = np.where(self._is_open, expected, np.nan_to_num(self._known))

        # A sampled hit with no grade counts as predicted. It may also be not relevant at all.
        holes = weights * predicted * sample.inverse_chances * np.isnan(sample.grades)
        # Hits that keep their rank are never judged. To guess at them could only shrink the gap.
        differing = max(self._hits.filter(weights != 0)["query"].n_unique(), 1)
        scale = top * _ideal_dcg(grades.sum() / top / differing, top_k)
        judged = np.where(np.isnan(self._known), sample.grades, self._known)

        def total(values: Floats) -> Floats:
            return self.by_query(values, queries) / scale

        gaps = total(weights * grades)
        return _Estimate(
            estimate=gaps,
            estimate_at_worst=gaps - total(holes.clip(min=0)),
            estimate_at_best=gaps - total(holes.clip(max=0)),
            sampling_variance=total(weights**2 * variances * self._is_open) / scale,
            sampled=self.by_query(sample.is_graded, queries),
            judged_delta=np.where(total(np.abs(weights) * judged), total(weights * judged), np.nan),
        )

    def _sample(self, kind: str) -> _Sample:
        """In each cluster, the longest run of priorities that has been judged, bar a few holes."""
        is_judged = self._hits[f"{kind}_by"].is_not_null().to_numpy()
        thresholds = np.full(len(is_judged), np.inf)
        priorities = self._hits[f"{kind}_priority"].to_numpy()
        rows = self._hits.with_row_index().filter(self._is_open).sort(f"{kind}_priority")
        for members in rows.group_by("cluster").agg("index")["index"]:
            order = members.to_numpy()
            holes, sizes = np.cumsum(~is_judged[order]), np.arange(len(order)) + 1
            size = sizes[is_judged[order] & (holes <= _MOST_HOLES * sizes)].max(initial=0)
            thresholds[order] = priorities[order[size]] if size < len(order) else np.inf
        reach = self._hits["random"].to_numpy() / priorities
        chances = np.where(self._is_open, np.minimum(thresholds * reach, 1), 1)
        return _Sample(self._hits[kind].to_numpy().clip(0), priorities < thresholds, chances)

    def _is_enough(self, sample: _Sample) -> bool:
        """Repeats of a question are one judgment."""
        graded = len(np.unique(self._hits["random"].to_numpy()[sample.is_graded]))
        return graded >= FEWEST_JUDGMENTS or bool(graded and sample.is_drawn[self._is_open].all())

    def _with_models(
        self, by_ranks: Floats, discounts: Floats, highest: float
    ) -> tuple[Floats, _Sample]:
        """Predictions from a model's grades where it gave one, and the sample that has them."""
        models, people = self._models, self._deciding
        grades = np.where(models.is_graded, models.grades, by_ranks)
        predicted = self._predicted([by_ranks, grades, grades * discounts], grades, highest)
        first_phase = _Sample(
            grades, models.is_drawn | people.is_drawn, np.maximum(models.chances, people.chances)
        )
        return np.where(models.is_graded, predicted, by_ranks), first_phase

    def _calibrated(self, variances: Floats, predicted: Floats) -> Floats:
        """Scaled to how far people's grades fell from the predictions. Luck can't make that 0."""
        people = self._deciding
        implied = variances[people.is_graded]
        found = ((people.grades - predicted)[people.is_graded] ** 2).sum()
        prior = _PRIOR_JUDGMENTS * implied.max()
        return variances * (found + prior) / (implied.sum() + prior)

    def _predicted(
        self, features: Sequence[NDArray[np.generic]], start: Floats | float, highest: float
    ) -> Floats:
        """By ridge regression of what the grades add to `start`, fitted to the other folds."""
        sample, folds = self._deciding, self._hits["fold"].to_numpy()
        design = np.column_stack([np.ones(len(folds)), *features])
        targets, predicted = sample.grades - start, np.zeros(len(folds)) + start
        for fold in range(_FOLDS):
            is_fitted = sample.is_graded & (folds != fold)
            x, y = design[is_fitted], targets[is_fitted]
            ridge = _RIDGE * np.eye(design.shape[1])
            predicted[folds == fold] += design[folds == fold] @ np.linalg.solve(
                x.T @ x + ridge, x.T @ y
            )
        return predicted.clip(0, highest)


def _ideal_dcg(answers: float, top_k: int) -> float:
    """Of a question with so many answers of grade 1, and with one at least."""
    counts = np.arange(top_k) + 1
    return float(np.interp(answers, counts, np.cumsum(1 / np.log2(counts + 1))))


def _uniform(question: str, document: str, passage: str | None) -> float:
    """A hit's random number, between 0 and 1, which no profile or order of asking changes."""
    return (xxh3_64_intdigest(f"{question} {document} {passage or ''}".encode()) + 1) / 2**64
