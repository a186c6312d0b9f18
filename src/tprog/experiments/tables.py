"""A sweep's tables, as text that the page and the terminal both show."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import fmean, median, stdev

from tprog.experiments.comparison import Cell, Entry, methods_of, score
from tprog.experiments.results import Row


@dataclass(frozen=True)
class Table:
    title: str
    note: str
    header: list[str]
    rows: list[list[str]]
    labels: int  # how many columns name a row, before its figures


def overview(cells: Sequence[Cell]) -> Table:
    note = f"{_measure(cells)} on the test split, of the run that was best on validation."
    return _by_method("Best by validation", note, cells, lambda entry: percent(score(entry.best, "test")), True)


def all_tables(cells: Sequence[Cell]) -> list[Table]:
    def spread(entry: Entry) -> str:
        return _spread([score(row, "test") for row in entry.best_configuration])

    def whole(entry: Entry) -> str:
        return percent(entry.best["test_sequence_accuracy"]) + " ✓" * bool(entry.best["exact"])

    return [
        overview(cells),
        _by_method(
            "Mean over seeds",
            f"{_measure(cells)} on the test split: the mean and standard deviation, at the settings whose mean was "
            "best on validation.",
            cells, spread, True,
        ),
        _by_method(
            "Whole sequences",
            "Percent of test inputs wholly right, for the best run. ✓ marks an exact one, right in all three splits.",
            cells, whole,
        ),
        _sizes(cells),
        _by_method(
            "Time",
            "Processor seconds for one run, the median. A refined run counts its training too.",
            cells, lambda entry: _seconds(entry.rows),
        ),
    ]  # fmt: skip


def details(cells: Sequence[Cell]) -> Table:
    header, labels = _row_labels(cells)
    rows = [
        [
            *label,
            entry.method,
            settings,
            str(len(runs)),
            *(_spread([score(row, split) for row in runs]) for split in ("validation", "test")),
            _spread([row["test_sequence_accuracy"] for row in runs]),
            f"{sum(bool(row['exact']) for row in runs)}",
            _size(Entry(entry.method, runs).best),
            _seconds(runs),
        ]
        for cell, label in zip(cells, labels)
        for entry in cell.entries.values()
        for settings, runs in entry.configurations.items()
    ]
    figures = ["Runs", "Validation", "Test", "Whole sequences", "Exact", "Best's size", "Seconds"]
    note = "The mean and standard deviation over seeds."
    return Table("Every setting", note, [*header, "Method", "Settings", *figures], rows, len(header) + 2)


def percent(fraction: float) -> str:
    """Only a perfect score reads 100."""
    return "100" if fraction == 1 else f"{min(100 * fraction, 99.99):.2f}"


def _measure(cells: Sequence[Cell]) -> str:
    has_entities = any(entry.best["test_f1"] is not None for cell in cells for entry in cell.entries.values())
    return "Percent of tokens right" + " (for entity tags, F1)" * has_entities


def _by_method(
    title: str, note: str, cells: Sequence[Cell], show: Callable[[Entry], str], with_published: bool = False
) -> Table:
    header, labels = _row_labels(cells)
    methods = methods_of(cells)
    others = list(dict.fromkeys(figure.label for cell in cells for figure in cell.published if with_published))
    rows = []
    for cell, label in zip(cells, labels):
        published = {figure.label: percent(figure.score) for figure in cell.published}
        ours = [show(cell.entries[method]) if method in cell.entries else "" for method in methods]
        rows.append([*label, *(published.get(other, "") for other in others), *ours])
    return Table(title, note, [*header, *others, *map(str.capitalize, methods)], rows, len(header))


def _sizes(cells: Sequence[Cell]) -> Table:
    note = "Operations / lines of the best run's program, or a transformer's parameters."
    table = _by_method("Size", note, cells, lambda entry: _size(entry.best))
    lines = [next((f"{figure.lines:,}" for figure in cell.published if figure.lines), "") for cell in cells]
    if any(lines):
        for row, text in zip([table.header, *table.rows], ["Paper's lines", *lines]):
            row.insert(table.labels, text)
    return table


def _row_labels(cells: Sequence[Cell]) -> tuple[list[str], list[list[str]]]:
    columns = {"Data": [cell.name for cell in cells]}
    if any(cell.size for cell in cells):
        columns["V/N"] = [cell.size for cell in cells]
    if len({cell.examples for cell in cells}) > 1:
        columns["Examples"] = ["all" if cell.examples is None else f"{cell.examples:,}" for cell in cells]
    return list(columns), [list(row) for row in zip(*columns.values())]


def _spread(fractions: Sequence[float]) -> str:
    mean = percent(fmean(fractions))
    return f"{mean} ± {100 * stdev(fractions):.2f}" if len(set(fractions)) > 1 else mean


def _size(row: Row) -> str:
    return f"{row['parameters']:,}" if row["lines"] is None else f"{row['operations']:,} / {row['lines']:,}"


def _seconds(rows: Sequence[Row]) -> str:
    seconds = median(row["cpu_seconds"] or row["seconds"] for row in rows)
    return f"{seconds:.1f}" if seconds < 10 else f"{seconds:,.0f}"
