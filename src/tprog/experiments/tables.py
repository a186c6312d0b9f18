"""A sweep's tables, as text that the page, a notebook and the terminal all show."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean, median, stdev

from tprog.data.metrics import percent
from tprog.experiments.comparison import (
    MethodRuns,
    Panel,
    Problem,
    data_axes,
    describe,
    methods_of,
    score,
    scores,
)
from tprog.experiments.records import Row
from tprog.experiments.sweep_file import HYPERPARAMETERS

MEANS = "Test scores over seeds, at the other settings that were best on validation."

_Cells = dict[str, str]


@dataclass(frozen=True)
class Table:
    title: str
    note: str
    cells: list[_Cells]  # each row's, by column
    labels: int  # how many columns name a row, before its figures

    @property
    def header(self) -> list[str]:
        """The columns that are not empty."""
        return [column for column in self.cells[0] if any(row[column] for row in self.cells)]

    @property
    def rows(self) -> list[list[str]]:
        header = self.header
        return [[row[column] for column in header] for row in self.cells]


def overview(problems: Sequence[Problem]) -> Table:
    def with_settings(runs: MethodRuns) -> str:
        return f"{points(score(runs.best, 'test'))} ({describe(runs.best, runs.varied)})".removesuffix(" ()")

    blanks = {problem.name for problem in problems for figure in problem.published if figure.counts_blanks}
    note = f"{_measure(problems)} on the test split, of the run that was best on validation."
    note += "".join(f" Beside its published figures, {name} counts blanks, as they do." for name in sorted(blanks))
    return _by_method("Best by validation", note, problems, with_settings, lambda row: score(row, "baseline"))


def axis_table(axis: str, panels: Sequence[Panel]) -> Table:
    """A column for each value of one setting."""
    columns = dict.fromkeys(value for panel in panels for value in panel.values)
    cells = [
        {"Data": panel.title, "Method": name}
        | {shown(value): _spread(found.get(value, found.get(None, ())), "") for value in columns}
        for panel in panels
        for name, series in panel.series.items()
        for found in [dict(series)]
    ]
    return Table(f"By {axis}", MEANS, cells, 2)


def further_tables(problems: Sequence[Problem]) -> list[Table]:
    return [
        _by_method(
            "Whole sequences",
            "Percent of test inputs wholly right, for the best run. ✓ marks an exact one, right in every split.",
            problems, lambda runs: points(runs.best["test_sequence_accuracy"]) + " ✓" * bool(runs.best["exact"]),
            lambda row: row["baseline_sequence_accuracy"], published=lambda problem: {},
        ),
        _by_method("Mean over seeds", MEANS, problems, lambda runs: _spread(scores(runs.best_configuration, "test"))),
        _by_method(
            "Size", "Operations / lines of the best run's program, or a transformer's parameters.",
            problems, lambda runs: _size(runs.best),
            published=lambda problem: {f"{it.label}'s lines": shown(it.lines) for it in problem.published},
        ),
        _every_setting(problems),
    ]  # fmt: skip


def _every_setting(problems: Sequence[Problem]) -> Table:
    labels = _labels(problems)
    cells = [
        {
            **label,
            "Method": method,
            "Settings": describe(seeds[0], HYPERPARAMETERS),
            "Runs": str(len(seeds)),
            **{split.capitalize(): _spread(scores(seeds, split)) for split in ("training", "validation", "test")},
            "Whole sequences": _spread(row["test_sequence_accuracy"] for row in seeds),
            "Exact": str(sum(bool(row["exact"]) for row in seeds)),
            "Best's size": _size(MethodRuns(seeds).best),
            "Seconds": f"{median(row['cpu_seconds'] for row in seeds):,.1f}",
        }
        for problem, label in zip(problems, labels)
        for method, runs in problem.by_method.items()
        for seeds in runs.configurations.values()
    ]
    note = "Means over seeds, and the median processor seconds. A refined run counts its training too."
    return Table("Every setting", note, cells, len(labels[0]) + 2)


def points(fraction: float | None) -> str:
    """A percentage without its sign. It is rounded down, so only a perfect score reads 100."""
    return "none" if fraction is None else percent(fraction).removesuffix("%")


def shown(value: object) -> str:
    """A setting's value, such as 5,000."""
    return "" if value is None else f"{value:,}" if type(value) is int else str(value)


def _measure(problems: Sequence[Problem]) -> str:
    tagged = [row for problem in problems for row in problem.rows if row["test_f1"] is not None]
    kinds = {"conlleval's" if row["test_strict_f1"] is None else "strict IOB2" for row in tagged}
    return "Percent of tokens right" + f" (for entity tags, {' or '.join(sorted(kinds))} F1)" * bool(kinds)


def _published_scores(problem: Problem) -> _Cells:
    return {figure.label: points(figure.score) for figure in problem.published}


def _by_method(
    title: str,
    note: str,
    problems: Sequence[Problem],
    show: Callable[[MethodRuns], str],
    baseline: Callable[[Row], float | None] = lambda row: None,
    published: Callable[[Problem], _Cells] = _published_scores,
) -> Table:
    """A row for each problem, and a column for each study, each method and the trivial predictor."""
    columns = [
        *(study for problem in problems for study in published(problem)),
        *map(str.capitalize, methods_of(problems)),
    ]
    labels = _labels(problems)
    cells = [
        label
        | dict.fromkeys(columns, "")
        | published(problem)
        | {method.capitalize(): show(runs) for method, runs in problem.by_method.items()}
        | {"Baseline": _spread({row["data_seed"]: baseline(row) for row in problem.rows}.values(), "")}
        for problem, label in zip(problems, labels)
    ]
    return Table(title, note, cells, len(labels[0]))


def _labels(problems: Sequence[Problem]) -> list[_Cells]:
    axes = ["V/N"] * any(problem.rows[0]["V/N"] for problem in problems) + data_axes(problems)
    return [{"Data": problem.name} | {axis: shown(problem.rows[0][axis]) for axis in axes} for problem in problems]


def _spread(figures: Iterable[float | None], missing: str = "none") -> str:
    """The mean, and the standard deviation where they differ."""
    if not (fractions := [figure for figure in figures if figure is not None]):
        return missing
    mean = points(fmean(fractions))
    return f"{mean} ± {100 * stdev(fractions):.2f}" if len(set(fractions)) > 1 else mean


def _size(row: Row) -> str:
    return f"{row['parameters']:,}" if row["lines"] is None else f"{row['operations']:,} / {row['lines']:,}"
