"""The specification of one run of a sweep: its settings, its folder's name, and the data that it refers to."""

import hashlib
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from random import Random

from tprog.arguments import settings_from
from tprog.data.examples import Splits
from tprog.data.readers import ReadOptions
from tprog.data.sources import SourceOptions, load_source
from tprog.data.task_examples import DEFAULT_EXAMPLES
from tprog.data.tasks import TASKS, Task
from tprog.errors import TprogError
from tprog.experiments.inputs import Input
from tprog.experiments.sweep_file import DRAWING, KEYS, READING, SHAPE, Functions, Values, is_function, symbols_in
from tprog.gradient.settings import Shape
from tprog.learning.settings import Settings
from tprog.transformer.settings import Settings as TransformerSettings

_IN_FOLDER_NAME = {"vocab_size": "v", "max_length": "n", "layers": "l", "heads": "h", "mlps": "m", "seed": "seed"}

Fingerprint = dict[str, str]
"""Digests of a run's `examples` and `vectors`, where no file's content decides them."""


@dataclass(frozen=True, eq=False)
class Spec:
    """One run. Specs with the same `folder_name` are the same run."""

    name: str  # what the results call its source
    values: Values
    inputs: Mapping[str, Input]  # by key; a built-in task has none
    fingerprint: Fingerprint | None = None  # is hashed too, if runs on other data have the same settings

    @property
    def method(self) -> str:
        return self.values["method"]

    @property
    def is_built_in(self) -> bool:
        return "source" not in self.inputs

    @property
    def is_function(self) -> bool:
        return is_function(self.values["source"])

    @property
    def is_drawn(self) -> bool:
        return self.is_built_in or self.is_function

    @cached_property
    def folder_name(self) -> str:
        """Ends in a hash of the settings. Stored runs are found by it, so a new key must get no default value here."""
        identity = self._identity | ({"fingerprint": self.fingerprint} if self.fingerprint else {})
        digest = hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest()[:12]
        source = re.sub(r"[^a-z0-9]+", "-", re.split(r"[/\\]", self.values["source"].rstrip("/\\"))[-1].lower())
        sizes = (f"{letter}{self.values[key]}" for key, letter in _IN_FOLDER_NAME.items() if key in self.values)
        return "-".join([source[:40].strip("-") or "data", self.method, *sizes, digest])

    @cached_property
    def data_key(self) -> tuple[object, ...]:
        """Equal for runs that see the same examples."""
        return self.function_file, *map(self._identity.get, (*DRAWING, *READING, "data_seed"))

    @cached_property
    def function_file(self) -> Path | None:
        """It tells runs apart, as a copy of it elsewhere may import other code."""
        return Path(self.inputs["source"].path or "").resolve() if self.is_function else None

    @property
    def _identity(self) -> Values:
        return self.values | {key: found.identity for key, found in self.inputs.items()}

    @property
    def locations(self) -> Values:
        """Its values, with files named as they are opened from the working folder."""
        return self.values | {key: found.location for key, found in self.inputs.items()}

    def training_run(self) -> "Spec | None":
        """The run whose model this one refines. None under a time limit, where a refined run trains for less time."""
        if self.method != "refined" or "time_limit" in self.values:
            return None
        return replace(self, values=self.values | {"method": "gradient"})

    def load_examples(self, functions: Functions) -> Splits:
        values, given = self.locations, self.values.get
        values |= {
            "symbols": given("symbols") and symbols_in(values["symbols"]),
            "reading": settings_from(values, ReadOptions),
        }
        splits = load_source(functions.get(values["source"], values["source"]), settings_from(values, SourceOptions))
        dataset = splits.dataset
        if (size := given("train_size")) is not None:
            check_train_size(size, 0 if dataset.validates_on_training else len(dataset.train))
            order = Random(given("data_seed")).sample(dataset.train, len(dataset.train))  # a larger set holds a smaller
            dataset = replace(dataset, train=tuple(order[:size]))
        # A sweep compares methods on the same examples, so none may ask for more.
        return replace(splits, dataset=dataset, oracle=None)

    def learner_settings(self) -> Settings:
        shape = settings_from(self.values, Shape) if SHAPE.keys() & self.values else None
        return settings_from(self.values | {"shape": shape, "refine": self.method != "gradient"}, Settings)

    def transformer_settings(self) -> TransformerSettings:
        return settings_from(self.values, TransformerSettings)


def check_train_size(size: int, most: int) -> None:
    if not 1 <= size <= most:
        raise TprogError(
            f"train_size is {size:,}, and there are {most:,} examples to choose from, once validation and test have "
            "theirs. Use 1 to that many, or more examples."
        )


def with_defaults(written: Values) -> Values:
    """The settings that the run's method reads, defaults included. So a grid over `layers` searches only once."""
    source, method = written["source"], written["method"]
    values: Values = {"seed": 0, "data_seed": 0, "recipe": "default"}
    is_drawn = source in TASKS or is_function(source)
    if is_drawn:
        task = TASKS.get(source, Task)
        values |= {"vocab_size": task.vocab_size, "max_length": task.max_length, "examples": DEFAULT_EXAMPLES}
    elif "vectors" in written:
        values["language"] = True
    if method == "transformer":
        values |= vars(TransformerSettings())
    elif is_drawn or SHAPE.keys() & written:  # a language model has defaults of its own
        values |= {key: size for key, size in vars(Shape()).items() if size is not None}
    values |= written
    if method != "transformer" and values["recipe"] == "short":  # it has slots in place of a shape
        values = {key: value for key, value in values.items() if key not in SHAPE}
    restarts = None if values["recipe"] == "short" else 1
    for key, default in (("causal", False), ("as_published", False), ("restarts", restarts), ("scan", True)):
        if key in values and values[key] == default:
            del values[key]
    values.pop("name", None)
    return {key: values[key] for key in KEYS if key in values and method in KEYS[key].methods}
