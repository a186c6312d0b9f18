"""Reading a run's examples and vectors. Runs on the same data follow each other, so only the last are kept."""

from dataclasses import replace
from typing import TYPE_CHECKING

from tprog.data.examples import Splits
from tprog.data.sources import load_source
from tprog.experiments.specs import Spec

if TYPE_CHECKING:
    from tprog.gradient.language.vectors import WordVectors


class Loader:
    def __init__(self) -> None:
        self._splits: dict[tuple[object, ...], Splits] = {}
        self._vectors: dict[str, WordVectors] = {}

    def splits(self, spec: Spec) -> Splits:
        if spec.data not in self._splits:
            self._splits, self._vectors = {spec.data: load_source(spec.source, spec.source_options())}, {}
        return replace(self._splits[spec.data], source=spec.values["source"])

    def vectors(self, spec: Spec) -> "WordVectors | None":
        if (location := spec.location("vectors")) is None:
            return None
        from tprog.gradient.language.vectors import load_vectors

        train = self.splits(spec).dataset.train
        if location not in self._vectors:
            words = dict.fromkeys(word for example in train for word in example.tokens)
            self._vectors = {location: load_vectors(location, words)}
        return self._vectors[location]
