"""Grouping finished runs by their data and their method, and choosing among them on validation data alone."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from statistics import fmean
from typing import TypeVar

from tprog.data.tasks import TASKS
from tprog.experiments.published import Published, published_for
from tprog.experiments.records import Row
from tprog.experiments.sweep_file import DRAWING, HYPERPARAMETERS, METHODS, READING

_SIZES = ("vocab_size", "max_length", "examples")
_DATA = ("name", *DRAWING, *READING)
_LETTERS = {"layers": "L", "heads": "H", "mlps": "M", "cardinality": "k"}

_Data = tuple[str, int | None, int | None, int | None]
_Item = TypeVar("_Item")
_Key = TypeVar("_Key", bound=Hashable)


def score(row: Row, split: str) -> float:
    """Entity F1 where there are entities, and otherwise token accuracy."""
    f1 = row[f"{split}_f1"]
    return row[f"{split}_token_accuracy"] if f1 is None else f1


def _merit(rows: Sequence[Row]) -> tuple[float, ...]:
    """What "best" means: the higher validation score, then more whole sequences right, then the smaller size."""
    return (
        fmean(score(row, "validation") for row in rows),
        fmean(row["validation_sequence_accuracy"] for row in rows),
        -fmean(row["lines"] or row["parameters"] or 0 for row in rows),
    )


@dataclass(frozen=True)
class MethodRuns:
    """The runs of one method on one problem."""

    method: str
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
    vocab_size: int | None
    max_length: int | None
    examples: int | None
    by_method: Mapping[str, MethodRuns]
    published: Sequence[Published]

    @property
    def size(self) -> str:
        if self.vocab_size is None:
            return "" if self.max_length is None else f"–/{self.max_length}"
        return f"{self.vocab_size}/{self.max_length}"


def compare(rows: Iterable[Row], studies: Sequence[str]) -> list[Problem]:
    """The finished runs by problem. Runs that share a name but see different data are never pooled."""
    finished = [row for row in rows if row["status"] == "finished"]
    problems = []
    for name, named in grouped(finished, lambda row: row["name"]).items():
        told_apart = [key for key in _DATA if key not in _SIZES and key != "language" and _varies(named, key)]
        groups = grouped(named, partial(_data_of, told_apart))
        for (variant, size, length, count), members in sorted(groups.items(), key=_by_sizes):
            members = sorted(members, key=lambda row: (METHODS.index(row["method"]), row["recipe"] or ""))
            by_method = {method: MethodRuns(method, own) for method, own in grouped(members, _method_label).items()}
            published = [figure for figure in _published(members[0]) if figure.study in studies]
            problems.append(
                Problem(f"{name} ({variant})" if variant else name, size, length, count, by_method, published)
            )
    return problems


def _data_of(told_apart: Sequence[str], row: Row) -> _Data:
    return _describe(row, told_apart), row["vocab_size"], row["max_length"], row["examples"]


def _by_sizes(group: tuple[_Data, object]) -> list[int]:
    return [size or 0 for size in group[0][1:]]


def _published(row: Row) -> list[Published]:
    """The published figures for a run: a task's are found by its source, and a data set's by its name in the sweep."""
    name = row["source"] if row["source"] in TASKS or row["name"] in TASKS else row["name"]
    return [] if row["causal"] else published_for(name, *(row[key] for key in _SIZES))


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
