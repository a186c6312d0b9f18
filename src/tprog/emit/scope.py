"""What the parts of one emitted file share: its identifiers, facts about its variables, and its definitions."""

import copy
import itertools
import keyword
import re
from collections.abc import Iterable, Sequence

from tprog.emit.assembly import prelude_names
from tprog.emit.text import collection, indented
from tprog.program import POSITIONS, TOKENS, Head, Program, Scan
from tprog.program.kinds import state_kinds
from tprog.program.variables import variable_domains

_MAX_NAME = 40
_ALSO_RESERVED = """
    abs all any bool dict enumerate filter int len list map max min print range set sorted str sum zip
    run next_token scores output_classes output_bias token position key query usual exceptions
"""
_ELEMENTS = {TOKENS: "token", POSITIONS: "i", "length": "n"}

Block = tuple[list[str], str]
"""Lines of code, and the variable that they serve."""


class Scope:
    """The code of one variable is written at a time. That variable is the `owner` of whatever is defined meanwhile."""

    def __init__(self, program: Program) -> None:
        self.program, self.domains, self.kinds = program, variable_domains(program), program.kinds
        self._taken = {*prelude_names(), *keyword.kwlist, *_ALSO_RESERVED.split()}
        self.identifiers = {name: self.fresh(name) for name in self.kinds}
        self.usually_sees_start = usually_sees_start(program)
        self.owner = ""
        self.definitions: list[Block] = []  # follow `run`
        self.word_lists: list[Block] = []  # follow the prelude

    def helper_name(self, suffix: str) -> str:
        """A new identifier for a function of the owner's, such as `rank_of`."""
        return self.fresh(f"{self.identifiers[self.owner]}_{suffix}")

    def define(self, function: str, parameters: Iterable[str], body: list[str]) -> str:
        """Adds a function to the file, and returns its name."""
        first, *rest = collection(f"def {function}(", list(parameters), "):", 0)
        self.definitions.append(([first.replace(",)", ")"), *rest, *indented(body)], self.owner))
        return function

    def fresh(self, wanted: str) -> str:
        """An ASCII identifier like `wanted` that nothing else in the file has."""
        stem = re.sub(r"[^A-Za-z0-9_]+", "_", wanted)[:_MAX_NAME].strip("_")
        stem = stem if stem[:1].isalpha() else "v" + stem
        name = first_free([stem, stem + "_"], stem + "_", self._taken)
        self._taken.add(name)
        return name

    def inside(self, scan: Scan) -> "Scope":
        """The scope of a scan's transition, which also has the parts of its state.

        The parts get no domain, so that a table lists every state. The parser has no other way to learn the states.
        """
        inner, names = copy.copy(self), dict[str, str]()
        unread = {identifier for name, identifier in self.identifiers.items() if name not in scan.inputs}
        for part in scan.part_names:
            names[part] = first_free(["state"], "state", self._taken - unread | set(names.values()))
        inner.identifiers, inner.domains = self.identifiers | names, self.domains | dict.fromkeys(names)
        inner.kinds = self.kinds | state_kinds(scan, self.kinds)
        return inner

    def elements(self, variables: Sequence[str]) -> dict[str, str]:
        """For each variable, a short name for its value at one position."""
        names: dict[str, str] = {}
        for variable in variables:
            initials = [word[0].lower() for word in re.findall("[A-Za-z]+", self.identifiers[variable])]
            letters = [letter for letter in (*reversed(initials), *"abcxyz") if letter not in "ilo"]
            wishes = [_ELEMENTS[variable], *letters] if variable in _ELEMENTS else letters
            names[variable] = first_free(wishes, "x", self._taken | set(names.values()))
        return names


def usually_sees_start(program: Program) -> bool:
    """Whether most heads see position 0. That is the file's default, so only the other heads state it."""
    heads = [operation for operation in program.operations if isinstance(operation, Head)]
    return 2 * sum(head.sees_start for head in heads) > len(heads)


def first_free(wishes: Iterable[str], stem: str, taken: set[str]) -> str:
    """The first of the wishes, and then of `stem2`, `stem3`, …, that is not taken."""
    numbered = (f"{stem}{number}" for number in itertools.count(2))
    return next(name for name in itertools.chain(wishes, numbered) if name not in taken)
