"""One run of a sweep: its settings with the defaults filled in, and the folder name that they give it."""

import hashlib
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from tprog.data.readers import ReadOptions
from tprog.data.sources import SourceOptions
from tprog.data.task_examples import DEFAULT_EXAMPLES
from tprog.data.tasks import TASKS, Task
from tprog.data.user_code import is_reference
from tprog.experiments.keys import DRAWING, KEYS, READING, SHAPE, Values
from tprog.gradient.settings import Shape
from tprog.learning.settings import Settings
from tprog.transformer.settings import Settings as TransformerSettings

_TRANSFORMER = ("layers", "heads", "width", "steps")
_IN_FOLDER_NAME = {"vocab_size": "v", "max_length": "n", "layers": "l", "heads": "h", "mlps": "m", "seed": "seed"}


@dataclass(frozen=True)
class Input:
    """A file, folder or name that a setting refers to."""

    location: str
    identity: str  # a digest of its content, so that it may be moved but not edited


@dataclass(frozen=True, eq=False)
class Spec:
    name: str  # what the results call its source
    values: Values
    inputs: Mapping[str, Input]  # by key; a built-in task has none

    @property
    def method(self) -> str:
        return self.values["method"]

    @property
    def is_built_in(self) -> bool:
        return "source" not in self.inputs

    @property
    def is_drawn(self) -> bool:
        return self.is_built_in or is_reference(self.values["source"])

    @property
    def source(self) -> str:
        return self.location("source") or ""

    @cached_property
    def folder_name(self) -> str:
        """Stored sweeps are found by this, so a setting added later must stay out of it unless it is given."""
        digest = hashlib.sha256(json.dumps(self._identity(), sort_keys=True).encode()).hexdigest()[:12]
        source = re.sub(r"[^a-z0-9]+", "-", re.split(r"[/\\]", self.values["source"].rstrip("/\\"))[-1].lower())
        sizes = (f"{letter}{self.values[key]}" for key, letter in _IN_FOLDER_NAME.items() if key in self.values)
        return "-".join([source[:40].strip("-") or "data", self.method, *sizes, digest])

    @cached_property
    def data(self) -> tuple[object, ...]:
        """Equal for runs that see the same examples."""
        identity = self._identity()
        return tuple(identity.get(key) for key in (*DRAWING, *READING, "data_seed"))

    def _identity(self) -> Values:
        return self.values | {key: found.identity for key, found in self.inputs.items()}

    def location(self, key: str) -> str | None:
        return self.inputs[key].location if key in self.inputs else self.values.get(key)

    def unrefined(self) -> "Spec | None":
        """The run whose model this one refines. Under a time limit, each trains for its own share of it."""
        if self.method != "refined" or "time_limit" in self.values:
            return None
        return Spec(self.name, self.values | {"method": "gradient"}, self.inputs)

    def source_options(self) -> SourceOptions:
        given = self.values.get
        symbols = given("symbols")
        return SourceOptions(
            given("vocab_size"),
            given("max_length"),
            given("examples"),
            self.values["data_seed"],
            self.location("validation"),
            self.location("test"),
            given("causal", False),
            None if symbols is None else symbols.split(),
            ReadOptions(**{key: given(key) for key in READING}),
        )

    def learner_settings(self) -> Settings:
        if self.method == "search":
            return Settings("search", self.values["seed"])
        sizes = {key: self.values[key] for key in SHAPE if key in self.values}
        training = ("seed", "recipe", "steps", "epochs", "restarts", "vectors")
        return Settings(
            "gradient",
            shape=Shape(**sizes) if sizes else None,
            refine=self.method == "refined",
            **{key: self.values[key] for key in training if key in self.values},
        )

    def transformer_settings(self) -> TransformerSettings:
        return TransformerSettings(**{key: self.values[key] for key in (*_TRANSFORMER, "seed")})


def complete(written: Values) -> Values:
    """Only what the run's method reads, so that a grid over L does not repeat a search."""
    source, method = written["source"], written["method"]
    values: Values = {"seed": 0, "data_seed": 0, "recipe": "default"}
    is_drawn = source in TASKS or is_reference(source)
    if is_drawn:
        task = TASKS.get(source, Task)
        values |= {"vocab_size": task.vocab_size, "max_length": task.max_length, "examples": DEFAULT_EXAMPLES}
    elif "vectors" in written:
        values["language"] = True
    if method == "transformer":
        values |= {key: getattr(TransformerSettings, key) for key in _TRANSFORMER}
    elif is_drawn or any(key in written for key in SHAPE):  # a language model has defaults of its own
        values |= {key: getattr(Shape, key) for key in ("layers", "heads", "mlps")}
    values |= written
    if "time_limit" in values:
        values["time_limit"] = float(values["time_limit"])
    for key, default in (("causal", False), ("restarts", 1)):
        if values.get(key) == default:
            del values[key]
    values.pop("name", None)
    return {key: values[key] for key in KEYS if key in values and method in KEYS[key].methods}
