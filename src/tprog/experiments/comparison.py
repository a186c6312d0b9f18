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
_LETTERS = {"layers": "L", "heads": "H", "mlps": "M", "cardinality": "k"}

_Item = TypeVar("_Item")
_Key = TypeVar("_Key", bound=Hashable)


def score(row: Row, split: str) -> float:
    """The paper's measure: strict entity F1 where a run has it, or else conlleval's, or else token accuracy."""
    figures: list[float] = [row[f"{split}_{name}"] for name in ("strict_f1", "f1", "token_accuracy")]
    return next(figure for figure in figures if figure is not None)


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
        by_method = {method: MethodRuns(own) for method, own in grouped(members, _method_label).items()}
        published = [figure for figure in _published(members[0]) if figure.study in studies]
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
