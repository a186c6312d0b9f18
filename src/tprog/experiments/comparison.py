"""Finished runs grouped by problem and method. The best among them is chosen on validation data alone."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean
from typing import TypeVar

from tprog.data.tasks import TASKS
from tprog.experiments.published import Published, published_figures
from tprog.experiments.records import Row
from tprog.experiments.sweep_file import DRAWING, HYPERPARAMETERS, METHODS, READING

_SIZES = ("vocab_size", "max_length", "examples")
_WITHOUT_BLANKS = "token_accuracy_without_blanks"
_LETTERS = {"layers": "L", "heads": "H", "mlps": "M", "cardinality": "k"}

_Item = TypeVar("_Item")
_Key = TypeVar("_Key", bound=Hashable)


def score(row: Row, split: str) -> float | None:
    """Strict entity F1, or else conlleval's, or else tokens right. None if there is no such split."""
    figures = (row[f"{split}_{name}"] for name in ("strict_f1", "f1", _WITHOUT_BLANKS, "token_accuracy"))
    return next((figure for figure in figures if figure is not None), None)


def scores(rows: Iterable[Row], split: str) -> list[float]:
    return [figure for row in rows if (figure := score(row, split)) is not None]


def _merit(rows: Sequence[Row]) -> tuple[float, ...]:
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
        return max(self.rows, key=lambda row: _merit([row]))

    @cached_property
    def configurations(self) -> dict[str, list[Row]]:
        """Runs that differ only in their seeds, under the settings that they share."""
        shown = [key for key in (*HYPERPARAMETERS, "language") if key in _LETTERS or _varies(self.rows, key)]
        return grouped(self.rows, lambda row: _describe(row, shown))

    @cached_property
    def best_configuration(self) -> list[Row]:
        return max(self.configurations.values(), key=_merit)


@dataclass(frozen=True)
class Problem:
    """One data set or task at one size, with each method's runs on it and the figures published for it."""

    name: str
    by_method: Mapping[str, MethodRuns]
    published: Sequence[Published]
    vocab_size: int | None
    max_length: int | None
    examples: int | None

    @property
    def rows(self) -> list[Row]:
        return [row for runs in self.by_method.values() for row in runs.rows]

    @property
    def size(self) -> str:
        """V/N, such as 8/16."""
        if self.vocab_size is None:
            return "" if self.max_length is None else f"–/{self.max_length}"
        return f"{self.vocab_size}/{self.max_length}"


def compare(rows: Iterable[Row], studies: Sequence[str]) -> list[Problem]:
    """The finished runs by problem. Runs that share a name but see different data are never pooled."""
    finished = [row for row in rows if row["status"] == "finished"]
    by_name = grouped(finished, lambda row: row["name"])
    return [problem for name, named in by_name.items() for problem in _problems(name, named, studies)]


def _problems(name: str, rows: Sequence[Row], studies: Sequence[str]) -> Iterator[Problem]:
    """The problems among runs of one name, smallest first. Data settings that vary are added to the name."""
    varying = [key for key in (*DRAWING, *READING) if key not in (*_SIZES, "language") and _varies(rows, key)]
    groups = grouped(rows, lambda row: (_describe(row, varying), tuple(row[key] for key in _SIZES)))
    for variant, sizes in sorted(groups, key=lambda group: [size or 0 for size in group[1]]):
        members = sorted(groups[variant, sizes], key=lambda row: (METHODS.index(row["method"]), row["recipe"] or ""))
        published = [figure for figure in _published(members[0]) if figure.study in studies]
        if any(figure.counts_blanks for figure in published):
            hidden = dict.fromkeys(key for key in members[0] if key.endswith(_WITHOUT_BLANKS))
            members = [row | hidden for row in members]
        by_method = {method: MethodRuns(own) for method, own in grouped(members, _method_label).items()}
        yield Problem(f"{name} ({variant})" if variant else name, by_method, published, *sizes)


def _published(row: Row) -> list[Published]:
    """The published figures for a run: a task's are found by its source, and a data set's by its name in the sweep."""
    name = row["source"] if row["source"] in TASKS or row["name"] in TASKS else row["name"]
    return [] if row["causal"] else published_figures().get((name, *(row[key] for key in _SIZES)), [])


def methods_of(problems: Iterable[Problem]) -> list[str]:
    labels = {method for problem in problems for method in problem.by_method}
    return sorted(labels, key=lambda label: (METHODS.index(label.split(",")[0]), label))


def grouped(items: Iterable[_Item], key: Callable[[_Item], _Key]) -> dict[_Key, list[_Item]]:
    groups: dict[_Key, list[_Item]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


def _method_label(row: Row) -> str:
    return row["method"] if row["recipe"] in (None, "default") else f"{row['method']}, {row['recipe']} recipe"


def _varies(rows: Sequence[Row], key: str) -> bool:
    return len({row[key] for row in rows}) > 1


def _describe(row: Row, keys: Iterable[str]) -> str:
    return " ".join(f"{_LETTERS.get(key, key)}={row[key]}" for key in keys if row[key] is not None)
