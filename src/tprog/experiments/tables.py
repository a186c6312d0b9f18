"""A sweep's tables, as text that the page and the terminal both show."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean, median, stdev

from tprog.data.metrics import percent
from tprog.experiments.comparison import MethodRuns, Problem, methods_of, score, scores
from tprog.experiments.records import Row


@dataclass(frozen=True)
class Table:
    title: str
    note: str
    header: list[str]
    rows: list[list[str]]
    labels: int  # how many columns name a row, before its figures


def overview(problems: Sequence[Problem]) -> Table:
    note = f"{_measure(problems)} on the test split, of the run that was best on validation.{_blanks(problems)}"
    table = _by_method("Best by validation", note, problems, lambda runs: points(score(runs.best, "test")), True)
    return _with_baseline(table, problems, lambda row: score(row, "baseline"))


def all_tables(problems: Sequence[Problem]) -> list[Table]:
    def whole(runs: MethodRuns) -> str:
        return points(runs.best["test_sequence_accuracy"]) + " ✓" * bool(runs.best["exact"])

    sequences = _by_method(
        "Whole sequences",
        "Percent of test inputs wholly right, for the best run. ✓ marks an exact one, right in every split.",
        problems, whole,
    )  # fmt: skip
    return [
        overview(problems),
        _with_baseline(sequences, problems, lambda row: row["baseline_sequence_accuracy"]),
        _by_method(
            "Mean over seeds",
            f"{_measure(problems)} on the test split: the mean and standard deviation, at the settings whose mean was "
            "best on validation.",
            problems, lambda runs: _spread(scores(runs.best_configuration, "test")), True,
        ),
        _sizes(problems),
        _by_method(
            "Time",
            "Processor seconds for one run, the median. A refined run counts its training too.",
            problems, lambda runs: _seconds(runs.rows),
        ),
    ]  # fmt: skip


def details(problems: Sequence[Problem]) -> Table:
    """A row for every configuration of every method."""
    header, labels = _row_labels(problems)
    rows = [
        [
            *label,
            method,
            settings,
            str(len(seeds)),
            *(_spread(scores(seeds, split)) for split in ("validation", "test")),
            _spread([row["test_sequence_accuracy"] for row in seeds]),
            f"{sum(bool(row['exact']) for row in seeds)}",
            _size(MethodRuns(seeds).best),
            _seconds(seeds),
        ]
        for problem, label in zip(problems, labels)
        for method, runs in problem.by_method.items()
        for settings, seeds in runs.configurations.items()
    ]
    figures = ["Runs", "Validation", "Test", "Whole sequences", "Exact", "Best's size", "Seconds"]
    note = "The mean and standard deviation over seeds."
    return Table("Every setting", note, [*header, "Method", "Settings", *figures], rows, len(header) + 2)


def points(fraction: float | None) -> str:
    """A percentage without its sign. It is rounded down, so only a perfect score reads 100."""
    return "none" if fraction is None else percent(fraction).removesuffix("%")


def _blanks(problems: Sequence[Problem]) -> str:
    names = dict.fromkeys(problem.name for problem in problems for figure in problem.published if figure.counts_blanks)
    return f" Beside its published figures, {' and '.join(names)} counts blanks, as they do." * bool(names)


def _with_baseline(table: Table, problems: Sequence[Problem], figure: Callable[[Row], float | None]) -> Table:
    """With a last column for the trivial predictor: its mean and spread over the seeds of the data."""
    by_seed = [{row["data_seed"]: figure(row) for row in problem.rows if row["baseline"]} for problem in problems]
    if any(by_seed):
        for row, text in zip(
            [table.header, *table.rows], ["Baseline", *(_spread(seeds.values()) for seeds in by_seed)]
        ):
            row.append(text)
    return table


def _measure(problems: Sequence[Problem]) -> str:
    tagged = [runs.best for problem in problems for runs in problem.by_method.values()]
    kinds = {
        "conlleval's" if row["test_strict_f1"] is None else "strict IOB2"
        for row in tagged
        if row["test_f1"] is not None
    }
    return "Percent of tokens right" + f" (for entity tags, {' or '.join(sorted(kinds))} F1)" * bool(kinds)


def _by_method(
    title: str, note: str, problems: Sequence[Problem], show: Callable[[MethodRuns], str], with_published: bool = False
) -> Table:
    """A row for each problem and a column for each method, with the text that `show` gives."""
    header, labels = _row_labels(problems)
    methods = methods_of(problems)
    others = list(dict.fromkeys(figure.label for problem in problems for figure in problem.published if with_published))
    rows = []
    for problem, label in zip(problems, labels):
        published = {figure.label: points(figure.score) for figure in problem.published}
        ours = [show(problem.by_method[method]) if method in problem.by_method else "" for method in methods]
        rows.append([*label, *(published.get(other, "") for other in others), *ours])
    return Table(title, note, [*header, *others, *map(str.capitalize, methods)], rows, len(header))


def _sizes(problems: Sequence[Problem]) -> Table:
    note = "Operations / lines of the best run's program, or a transformer's parameters."
    table = _by_method("Size", note, problems, lambda runs: _size(runs.best))
    lines = [next((f"{figure.lines:,}" for figure in problem.published if figure.lines), "") for problem in problems]
    if any(lines):
        for row, text in zip([table.header, *table.rows], ["Paper's lines", *lines]):
            row.insert(table.labels, text)
    return table


def _row_labels(problems: Sequence[Problem]) -> tuple[list[str], list[list[str]]]:
    columns = {"Data": [problem.name for problem in problems]}
    if any(problem.size for problem in problems):
        columns["V/N"] = [problem.size for problem in problems]
    if len({problem.examples for problem in problems}) > 1:
        columns["Examples"] = ["all" if problem.examples is None else f"{problem.examples:,}" for problem in problems]
    return list(columns), [list(row) for row in zip(*columns.values())]


def _spread(figures: Iterable[float | None]) -> str:
    fractions = [figure for figure in figures if figure is not None]
    mean = points(fmean(fractions) if fractions else None)
    return f"{mean} ± {100 * stdev(fractions):.2f}" if len(set(fractions)) > 1 else mean


def _size(row: Row) -> str:
    return f"{row['parameters']:,}" if row["lines"] is None else f"{row['operations']:,} / {row['lines']:,}"


def _seconds(rows: Sequence[Row]) -> str:
    seconds = median(row["cpu_seconds"] for row in rows)
    return f"{seconds:.1f}" if seconds < 10 else f"{seconds:,.0f}"
