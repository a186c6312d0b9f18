"""Finished runs by problem, by method and along what was varied. The best is chosen on validation data alone."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from operator import itemgetter
from statistics import fmean
from typing import Any, TypeVar

from tprog.data.tasks import TASKS
from tprog.experiments.published import Published, published_figures
from tprog.experiments.records import Row
from tprog.experiments.sweep_file import DRAWING, HYPERPARAMETERS, METHODS, READING

_SIZES = ("vocab_size", "max_length", "examples", "train_size")
_WITHOUT_BLANKS = "token_accuracy_without_blanks"
DATA_AXES = ("V/N", "examples", "train_size")
AXES = (*DATA_AXES, *HYPERPARAMETERS)

_Item = TypeVar("_Item")
_Key = TypeVar("_Key", bound=Hashable)


def score(row: Row, split: str) -> float | None:
    """Strict entity F1, or else conlleval's, or else tokens right. None if there is no such split."""
    figures = (row[f"{split}_{name}"] for name in ("strict_f1", "f1", _WITHOUT_BLANKS, "token_accuracy"))
    return next((figure for figure in figures if figure is not None), None)


def scores(rows: Iterable[Row], split: str) -> list[float]:
    return [figure for row in rows if (figure := score(row, split)) is not None]


def _selection_key(rows: Sequence[Row]) -> tuple[float, ...]:
    """What "best" means: the higher validation score, then more whole sequences right, then the smaller size.

    Where nothing is held out for validation, the training sequences count.
    """
    validation = scores(rows, "validation")
    return (
        fmean(validation or [0]),
        fmean(row[f"{'validation' if validation else 'training'}_sequence_accuracy"] or 0 for row in rows),
        -fmean(row["lines"] or row["parameters"] or 0 for row in rows),
    )


@dataclass(frozen=True)
class MethodRuns:
    """The runs of one method on one problem."""

    rows: list[Row]

    @cached_property
    def best(self) -> Row:
        return max(self.rows, key=lambda row: _selection_key([row]))

    @cached_property
    def varied(self) -> list[str]:
        return varying(self.rows, (*HYPERPARAMETERS, "language"))

    @cached_property
    def configurations(self) -> dict[str, list[Row]]:
        """Runs that differ only in their seeds, under their values of what was `varied`."""
        return grouped(self.rows, lambda row: describe(row, self.varied))

    @cached_property
    def best_configuration(self) -> list[Row]:
        return max(self.configurations.values(), key=_selection_key)


@dataclass(frozen=True)
class Problem:
    """One data set or task at one size, with each method's runs on it and the figures published for it."""

    rows: list[Row]  # with the further column "V/N"
    published: Sequence[Published]

    @property
    def name(self) -> str:
        return self.rows[0]["name"]

    @cached_property
    def by_method(self) -> dict[str, MethodRuns]:
        return {method: MethodRuns(rows) for method, rows in grouped(self.rows, _method_label).items()}

    def title(self, axes: Iterable[str]) -> str:
        """Its name, and its place on those of the `DATA_AXES`."""
        return f"{self.name} {describe(self.rows[0], axes)}".replace("V/N=", "").strip()


@dataclass
class Panel:
    """Test scores along one axis. A series is a method's or a study's, with the seeds' scores at each of its values.

    The value None stands for all, as where a method does not read that setting.
    """

    title: str
    series: dict[str, list[tuple[Any, list[float]]]] = field(default_factory=lambda: defaultdict(list))

    @property
    def values(self) -> list[Any]:
        """Numbers in their order, and text in the sweep's."""
        found = dict.fromkeys(value for points in self.series.values() for value, _ in points if value is not None)
        return sorted(found, key=lambda value: 0 if isinstance(value, str) else value)

    def add(self, problem: Problem, column: str) -> "Panel":
        """Each method at each of its values in that column, with the other settings that were best on validation."""
        for method, runs in problem.by_method.items():
            for value, rows in grouped(runs.rows, itemgetter(column)).items():
                if seeds := scores(MethodRuns(rows).best_configuration, "test"):
                    self.series[method].append((value, seeds))
        shared = problem.rows[0][column] if column in DATA_AXES else None
        for figure in problem.published:
            self.series[figure.label].append((figure.lines if column == "lines" else shared, [figure.score]))
        return self


def compare(rows: Iterable[Row], studies: Sequence[str]) -> list[Problem]:
    """The finished runs by problem. Runs that share a name but see different data are never pooled."""
    finished = [row | {"V/N": _size(row)} for row in rows if row["status"] == "finished"]
    by_name = grouped(finished, itemgetter("name"))
    return [problem for name, named in by_name.items() for problem in _problems(name, named, studies)]


def _problems(name: str, rows: Sequence[Row], studies: Sequence[str]) -> Iterator[Problem]:
    """The problems among runs of one name, smallest first. Other data settings that vary are added to the name."""
    others = varying(rows, (key for key in DRAWING | READING if key not in (*_SIZES, "language")))
    groups = grouped(rows, lambda row: (describe(row, others), tuple(row[key] or 0 for key in _SIZES)))
    for variant, sizes in sorted(groups, key=lambda group: group[1]):
        members = sorted(groups[variant, sizes], key=lambda row: _method_order(_method_label(row)))
        published = [figure for figure in _published(members[0]) if figure.study in studies]
        changes: Row = {"name": f"{name} ({variant})"} if variant else {}
        if any(figure.counts_blanks for figure in published):
            changes |= dict.fromkeys(key for key in members[0] if key.endswith(_WITHOUT_BLANKS))
        yield Problem([row | changes for row in members], published)


def data_axes(problems: Sequence[Problem]) -> list[str]:
    """Those that tell two problems of one name apart."""
    by_name = grouped(problems, lambda problem: problem.name).values()
    return [key for key in DATA_AXES if any(varying([each.rows[0] for each in named], [key]) for named in by_name)]


def along(problems: Sequence[Problem], axis: str) -> list[Panel]:
    """A panel for each problem, or set of them, in which a method was run at several values of that setting."""
    others, panels = [key for key in data_axes(problems) if key != axis], []
    for title, members in grouped(problems, lambda problem: problem.title(others)).items():
        panel = Panel(title)
        by_method = grouped((row for problem in members for row in problem.rows), _method_label)
        if any(varying(rows, [axis]) for rows in by_method.values()):
            for problem in members:
                panel.add(problem, axis)
        panels.append(panel)
    return [panel for panel in panels if panel.values]


def _published(row: Row) -> list[Published]:
    """The published figures for a run: a task's are found by its source, and a data set's by its name in the sweep."""
    name = row["source"] if row["source"] in TASKS or row["name"] in TASKS else row["name"]
    return [] if row["causal"] else published_figures().get((name, *(row[key] for key in _SIZES)), [])


def _method_order(label: str) -> tuple[int, str]:
    return METHODS.index(label.split(",")[0]), label


def methods_of(problems: Iterable[Problem]) -> list[str]:
    return sorted({method for problem in problems for method in problem.by_method}, key=_method_order)


def grouped(items: Iterable[_Item], key: Callable[[_Item], _Key]) -> dict[_Key, list[_Item]]:
    groups: dict[_Key, list[_Item]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


def varying(rows: Sequence[Row], keys: Iterable[str]) -> list[str]:
    return [key for key in keys if len({row[key] for row in rows}) > 1]


def describe(row: Row, keys: Iterable[str]) -> str:
    return " ".join(f"{key}={row[key]}" for key in keys if row[key] is not None)


def _method_label(row: Row) -> str:
    return row["method"] if row["recipe"] in (None, "default") else f"{row['method']}, {row['recipe']} recipe"


def _size(row: Row) -> str | None:
    return row["max_length"] and f"{row['vocab_size'] or '–'}/{row['max_length']}"
