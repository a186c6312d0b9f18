"""The fixed wiring of the default tagger and classifier. Each step becomes one operation of the program."""

from dataclasses import dataclass, replace
from typing import Any

from tprog.program import START, Value

LAST_PLACE = 10
FOLDED = {"verbatim": "word", "uncased": "lowercase"}  # the like features in which every digit counts as 0


@dataclass(frozen=True)
class Classes:
    """Learned classes of one feature of the token's spelling."""

    name: str
    feature: str
    count: int


@dataclass(frozen=True)
class Place:
    """The position, up to `LAST_PLACE`."""

    name: str
    count = LAST_PLACE + 1


@dataclass(frozen=True)
class Neighbour:
    """A head that copies a variable from the token `offset` places on."""

    name: str
    source: str
    offset: int


@dataclass(frozen=True)
class First:
    """A head that copies a variable from the first token, which it finds by its `Place`."""

    name: str
    source: str
    place: str


@dataclass(frozen=True)
class Table:
    """An MLP that maps each pair of two variables' values to one of `count` classes."""

    name: str
    first: str
    second: str
    count: int


Head = Neighbour | First
Step = Classes | Place | Head | Table
Circuit = tuple[Step, ...]


@dataclass(frozen=True)
class Design:
    """A circuit, and the hyperparameters of its relaxed model. A word has a vector of its own and a pretrained one."""

    circuit: Circuit
    rounds: tuple[tuple[str, ...], ...]  # the variables that are clustered together, in order
    width: int  # of each variable's vector
    own_gain: float  # a factor on a word's own vector, and so on how quickly it learns
    pretrained_gain: float  # the same for the projection of its pretrained vector
    word_dropout: float  # w: a word seen n times is treated as unseen with probability w / (w + n)
    dropout: dict[str, float]  # how often a variable is hidden from the readout
    noise: float = 0.0  # the standard deviation of what is added to vectors that are not yet clustered
    own_decay: float = 0.0  # weight decay
    pretrained_decay: float = 0.0


_TAGGER = Design(
    (
        Classes("word_kind", "verbatim", 32),
        Classes("lowercase_kind", "uncased", 32),
        Classes("shape_kind", "shape", 12),
        Classes("prefix_kind", "prefix", 8),
        Classes("suffix_kind", "suffix", 16),
        Classes("left_cue", "lowercase", 24),
        Classes("right_cue", "lowercase", 24),
        Table("role", "word_kind", "shape_kind", 24),
        Neighbour("previous_role", "role", -1),
        Neighbour("next_role", "role", 1),
        Neighbour("cue_before", "left_cue", -1),
        Neighbour("cue_two_before", "left_cue", -2),
        Neighbour("cue_after", "right_cue", 1),
        Neighbour("cue_two_after", "right_cue", 2),
        Table("left_pair", "previous_role", "role", 16),
        Table("right_pair", "role", "next_role", 16),
        Neighbour("pair_before", "left_pair", -1),
        Neighbour("pair_after", "right_pair", 1),
    ),
    rounds=(
        ("shape_kind", "prefix_kind", "suffix_kind", "left_cue", "right_cue"),
        ("word_kind",),
        ("role",),
        ("left_pair", "right_pair"),
        ("lowercase_kind",),
    ),
    width=12,
    own_gain=1.0,
    pretrained_gain=1.0,
    word_dropout=1.0,
    dropout={"lowercase_kind": 0.25, "prefix_kind": 0.15, "suffix_kind": 0.15},
)
_LOOKING_AHEAD = "right_cue", "next_role", "cue_after", "cue_two_after", "right_pair", "pair_after"  # or only for that

_CLASSIFYING = (
    Classes("word_kind", "lowercase", 48),  # which folds digits, and so knows rare numerals by their form
    Classes("cue", "uncased", 24),
    Classes("topic", "uncased", 48),
    Classes("partner", "uncased", 40),
    Place("place"),
    Neighbour("cue_before", "cue", -1),
    First("first_cue", "cue", "place"),
    Table("with_previous", "cue_before", "partner", 24),
    Table("with_first", "first_cue", "topic", 24),
    Table("with_place", "place", "topic", 24),
)
_CLASSIFIER = Design(
    _CLASSIFYING,
    rounds=(("cue", "partner"), ("with_previous", "topic"), ("with_first", "with_place"), ("word_kind",)),
    width=8,
    own_gain=0.3,
    pretrained_gain=0.5,
    word_dropout=2.0,
    dropout={step.name: 0.15 for step in _CLASSIFYING},
    noise=0.1,
    own_decay=1e-4,
    pretrained_decay=3e-5,
)


def design_for(labels: int, *, labelled: bool, causal: bool, folded: bool) -> Design:
    """With many labels, vectors are wider, and the variable that only the readout reads has more classes."""
    design = _CLASSIFIER if labelled else _TAGGER

    def fitted(step: Step) -> Step:
        if not isinstance(step, Classes):
            return step
        count = max(step.count, min(4 * labels, 256) * (step.name in design.rounds[-1]))
        return Classes(step.name, FOLDED.get(step.feature, step.feature) if folded else step.feature, count)

    circuit = tuple(fitted(step) for step in design.circuit if not (causal and step.name in _LOOKING_AHEAD))
    return replace(design, circuit=circuit, width=max(design.width, min(labels, 32)))


def origins(circuit: Circuit) -> dict[str, Any]:
    """For each variable, the step that defines its values: its own, or for a head that of the variable it copies."""
    origin: dict[str, Any] = {}
    for step in circuit:
        origin[step.name] = origin[step.source] if isinstance(step, Head) else step
    return origin


def values_of(circuit: Circuit) -> dict[str, list[Value]]:
    """What each code of each variable stands for. Code 0 of a class of words is the start of the sentence."""
    return {name: [*[START] * isinstance(step, Classes), *range(step.count)] for name, step in origins(circuit).items()}
