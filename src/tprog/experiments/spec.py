"""The specification of one run of a sweep: its settings, its folder's name, and the data that it refers to."""

import hashlib
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

from tprog.data.examples import Splits
from tprog.data.readers import ReadOptions
from tprog.data.sources import SourceOptions, load_source
from tprog.data.task_examples import DEFAULT_EXAMPLES
from tprog.data.tasks import TASKS, Task
from tprog.data.user_code import is_reference
from tprog.experiments.sweep_file import DRAWING, KEYS, READING, SHAPE, Values
from tprog.gradient.settings import Shape
from tprog.learning.settings import Settings
from tprog.transformer.settings import Settings as TransformerSettings

if TYPE_CHECKING:
    from tprog.gradient.language.vectors import WordVectors

_TRANSFORMER = ("layers", "heads", "width", "steps")
_IN_FOLDER_NAME = {"vocab_size": "v", "max_length": "n", "layers": "l", "heads": "h", "mlps": "m", "seed": "seed"}


@dataclass(frozen=True)
class Input:
    """A file, a folder or a name on the Hugging Face hub that a setting refers to."""

    location: str
    identity: str  # a digest of a file's content, so that moving the file keeps its runs and editing it does not


@dataclass(frozen=True, eq=False)
class Spec:
    """One run. Specs with the same `folder_name` are the same run."""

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

    @cached_property
    def folder_name(self) -> str:
        """Ends in a hash of the settings. Stored runs are found by it, so a new key must get no default value here."""
        digest = hashlib.sha256(json.dumps(self._identity(), sort_keys=True).encode()).hexdigest()[:12]
        source = re.sub(r"[^a-z0-9]+", "-", re.split(r"[/\\]", self.values["source"].rstrip("/\\"))[-1].lower())
        sizes = (f"{letter}{self.values[key]}" for key, letter in _IN_FOLDER_NAME.items() if key in self.values)
        return "-".join([source[:40].strip("-") or "data", self.method, *sizes, digest])

    @cached_property
    def data_key(self) -> tuple[object, ...]:
        """Equal for runs that see the same examples."""
        identity = self._identity()
        return tuple(identity.get(key) for key in (*DRAWING, *READING, "data_seed"))

    def _identity(self) -> Values:
        return self.values | {key: found.identity for key, found in self.inputs.items()}

    def location(self, key: str) -> str | None:
        return self.inputs[key].location if key in self.inputs else self.values.get(key)

    def training_run(self) -> "Spec | None":
        """The run whose model this one refines. None under a time limit, where a refined run trains for less time."""
        if self.method != "refined" or "time_limit" in self.values:
            return None
        return Spec(self.name, self.values | {"method": "gradient"}, self.inputs)

    def load_examples(self) -> Splits:
        given = self.values.get
        options = SourceOptions(
            **{key: given(key) for key in ("vocab_size", "max_length", "examples")},
            data_seed=self.values["data_seed"],
            validation=self.location("validation"),
            test=self.location("test"),
            causal=given("causal", False),
            symbols=self.values["symbols"].split() if "symbols" in self.values else None,
            reading=ReadOptions(**{key: given(key) for key in READING}),
            as_published=given("as_published"),
            generate=given("generate"),
        )
        # A sweep compares methods on the same examples, so none may ask for more.
        return replace(load_source(self.location("source") or "", options), oracle=None)

    def learner_settings(self) -> Settings:
        if self.method == "search":
            return Settings("search", self.values["seed"], scan=self.values.get("scan", True))
        sizes = {key: self.values[key] for key in SHAPE if key in self.values}
        training = ("seed", "recipe", "steps", "epochs", "restarts", "vectors", "population")
        return Settings(
            "gradient",
            shape=Shape(**sizes) if sizes else None,
            refine=self.method == "refined",
            **{key: self.values[key] for key in training if key in self.values},
        )

    def transformer_settings(self) -> TransformerSettings:
        return TransformerSettings(**{key: self.values[key] for key in (*_TRANSFORMER, "seed")})


def with_defaults(written: Values) -> Values:
    """The settings that the run's method reads, defaults included. So a grid over `layers` searches only once."""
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
    for key, default in (("causal", False), ("as_published", False), ("restarts", 1), ("scan", True)):
        if values.get(key) == default:
            del values[key]
    values.pop("name", None)
    return {key: values[key] for key in KEYS if key in values and method in KEYS[key].methods}


class DataCache:
    """The examples and word vectors that were last asked for. Runs on the same data are done one after another."""

    def __init__(self) -> None:
        self._splits: dict[tuple[object, ...], Splits] = {}
        self._vectors: dict[str, WordVectors] = {}

    def splits(self, spec: Spec) -> Splits:
        if spec.data_key not in self._splits:
            self._splits, self._vectors = {spec.data_key: spec.load_examples()}, {}
        return replace(self._splits[spec.data_key], source=spec.values["source"])

    def vectors(self, spec: Spec) -> "WordVectors | None":
        if (location := spec.location("vectors")) is None:
            return None
        from tprog.gradient.language.vectors import load_vectors

        train = self.splits(spec).dataset.train
        if location not in self._vectors:
            words = dict.fromkeys(word for example in train for word in example.tokens)
            self._vectors = {location: load_vectors(location, words)}
        return self._vectors[location]
