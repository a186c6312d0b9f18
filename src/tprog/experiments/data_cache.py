"""Loading the examples and the word vectors of a sweep's runs, and telling whether they are the ones planned for."""

import hashlib
from dataclasses import replace
from typing import TYPE_CHECKING

from tprog.data.examples import Splits
from tprog.errors import TprogError
from tprog.experiments.inputs import unchanged
from tprog.experiments.spec import Fingerprint, Spec
from tprog.experiments.sweep_file import Functions
from tprog.learning.journal import identity_of
from tprog.learning.settings import Settings

if TYPE_CHECKING:
    from tprog.gradient.language.vectors import WordVectors


def volatile_data(spec: Spec) -> set[str]:
    """Which of its `examples` and `vectors` can change while its files do not: a function's, and those on the hub."""
    keys = [key for key, found in spec.inputs.items() if found.path is None or (key == "source" and spec.is_function)]
    return {"vectors" if key == "vectors" else "examples" for key in keys}


class DataCache:
    """The examples and word vectors that were last asked for. Runs on the same data are done one after another."""

    def __init__(self, functions: Functions) -> None:
        self.functions = functions
        self._splits: dict[tuple[object, ...], Splits] = {}
        self._vectors: dict[str, WordVectors] = {}

    def splits(self, spec: Spec) -> Splits:
        if spec.data_key not in self._splits:
            with unchanged(found for key, found in spec.inputs.items() if key != "vectors"):
                splits = spec.load_examples(self.functions)
            self._splits, self._vectors = {spec.data_key: splits}, {}
        return replace(self._splits[spec.data_key], source=spec.values["source"])

    def vectors(self, spec: Spec) -> "WordVectors | None":
        if (found := spec.inputs.get("vectors")) is None:
            return None
        from tprog.gradient.language.vectors import load_vectors

        train = self.splits(spec).dataset.train
        if found.identity not in self._vectors:
            with unchanged([found]):
                vectors = load_vectors(found.location, dict.fromkeys(word for e in train for word in e.tokens))
            self._vectors = {found.identity: vectors}
        return self._vectors[found.identity]

    def fingerprint(self, spec: Spec) -> Fingerprint:
        """Digests of its `volatile_data`. Raises if the run was planned with other ones."""
        found = {}
        if "examples" in volatile_data(spec):
            found["examples"] = identity_of(Settings(), self.splits(spec))["examples"]
        if "vectors" in volatile_data(spec) and (vectors := self.vectors(spec)):
            found["vectors"] = hashlib.sha256(vectors.matrix.tobytes()).hexdigest()[:16]
        if spec.fingerprint not in (None, found):
            raise TprogError(
                f"The data of {spec.name} changed while the sweep was running. Repeat the command; a function must "
                "give the same answers each time."
            )
        return found
