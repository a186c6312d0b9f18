"""The wiring of the default tagger and classifier. Each step becomes one operation of the program."""

from dataclasses import dataclass, replace

LAST_PLACE = 10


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
    """An MLP that sorts the pairs of two variables' values into classes."""

    name: str
    first: str
    second: str
    count: int


Step = Classes | Place | Neighbour | First | Table
Circuit = tuple[Step, ...]


@dataclass(frozen=True)
class Design:
    """A circuit, and how it is trained while its variables are still vectors."""

    circuit: Circuit
    rounds: tuple[tuple[str, ...], ...]  # the variables sorted into classes together; later ones make up for earlier
    width: int  # of each variable's vector
    own_gain: float  # how quickly a word's own vector moves
    pretrained_gain: float  # and the projection of its pretrained one
    forgetting: float  # a word seen n times passes for unseen with probability forgetting / (forgetting + n)
    dropout: tuple[tuple[str, float], ...] = ()  # how often a variable's vote is lost, so that others stand alone
    noise: float = 0.0
    own_decay: float = 0.0
    pretrained_decay: float = 0.0


_TAGGER = Design(
    (
        Classes("word_kind", "word", 32),
        Classes("lowercase_kind", "lowercase", 32),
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
    forgetting=1.0,
    dropout=(("lowercase_kind", 0.25), ("prefix_kind", 0.15), ("suffix_kind", 0.15)),
)

_CLASSIFYING = (
    Classes("word_kind", "lowercase", 48),
    Classes("cue", "lowercase", 24),
    Classes("topic", "lowercase", 48),
    Classes("partner", "lowercase", 40),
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
    forgetting=2.0,
    dropout=tuple((step.name, 0.15) for step in _CLASSIFYING),
    noise=0.1,
    own_decay=1e-4,
    pretrained_decay=3e-5,
)


def design_for(labels: int, *, labelled: bool, causal: bool) -> Design:
    """With many labels, vectors are wider, and the variable that only the readout reads has more classes."""
    design = _CLASSIFIER if labelled else _TAGGER
    circuit = tuple(
        replace(step, count=max(step.count, min(4 * labels, 256)))
        if isinstance(step, Classes) and step.name in design.rounds[-1]
        else step
        for step in (_looking_back(design.circuit) if causal else design.circuit)
    )
    return replace(design, circuit=circuit, width=max(design.width, min(labels, 32)))


def _looking_back(circuit: Circuit) -> Circuit:
    kept: dict[str, Step] = {}
    for step in circuit:
        if isinstance(step, Neighbour) and (step.offset > 0 or step.source not in kept):
            continue
        if not isinstance(step, Table) or (step.first in kept and step.second in kept):
            kept[step.name] = step
    unread = {step.source for step in circuit if isinstance(step, Neighbour)}
    unread -= {step.source for step in kept.values() if isinstance(step, Neighbour)}
    return tuple(step for step in kept.values() if step.name not in unread)


def origins(circuit: Circuit) -> dict[str, Classes | Place | Table]:
    """The step that makes the values which each variable holds."""
    origin: dict[str, Classes | Place | Table] = {}
    for step in circuit:
        origin[step.name] = origin[step.source] if isinstance(step, Neighbour | First) else step
    return origin


def code_counts(circuit: Circuit) -> dict[str, int]:
    """How many codes each variable has. Code 0 of a class of words is the start of the sentence."""
    return {
        name: LAST_PLACE + 1 if isinstance(step, Place) else step.count + isinstance(step, Classes)
        for name, step in origins(circuit).items()
    }
