"""Seeded, well-typed random programs that use every kind of node."""

import itertools
from dataclasses import replace
from fractions import Fraction
from random import Random

from tprog.errors import TprogError
from tprog.program import (
    BLANK,
    EVERYTHING,
    START,
    And,
    Call,
    Constant,
    Copy,
    Extreme,
    Layout,
    Lookup,
    Map,
    Mean,
    Not,
    Or,
    Pairs,
    Program,
    Readout,
    Relation,
    Scan,
    Slope,
    Sum,
    Variable,
    Votes,
    WordClass,
)  # fmt: skip
from tprog.program.expressions import ARITY, COMPARISONS
from tprog.program.layout import GENERATING
from tprog.program.spelling import FEATURES
from tprog.program.states import PART_NAMES
from tprog.program.variables import variable_domains

VOCABULARIES = [
    ("a", "b", "c"),
    (0, 1, 2),
    (-2, 0, 3, 10),
    ("a", "B", 1),
    ("-1.5", "07", 7, "9.0", 10),
    ("<s>", '"', "\\", "</script>", "=1+1"),
]
CONSTANTS = [0, 1, 2, -1, 3, "a", "x", BLANK, START, Fraction(1, 2)]
OF_CHARACTERS = ("as_number", "upper", "lower", "char_class")
CHARACTERS = ("a", "É", "ß", "ǅ", "中", "+", 7, "1e3")


def random_program(seed, operations=5, max_values=40, generates=False):
    random = Random(seed)
    layout = Layout(
        causal=random.random() < 0.25,
        end_marker=random.random() < 0.3,
        stretch=random.choice([1, 1, 1, 2]),
        extra=random.choice([0, 0, 0, 1]),
    )
    program = Program((), "tokens", random.choice(VOCABULARIES), random.randint(2, 5), layout)
    if seed % 6 == 5:
        program = _on_characters(random, program)
    if generates:
        program = replace(program, layout=GENERATING, max_length=2 * program.max_length)
    domains = variable_domains(program)
    for index in range(random.randint(1, operations)):
        while True:
            operation = _operation(random, f"v{index}", domains, program.vocabulary)
            try:
                grown = replace(program, operations=(*program.operations, operation), output=operation.name)
            except TprogError:
                continue
            grown_domains = variable_domains(grown)
            if grown_domains[operation.name] is not None and len(grown_domains[operation.name]) <= max_values:
                program, domains = grown, grown_domains
                break
    if generates:
        return _generator(random, program, domains)
    if random.random() < 0.3:
        answer = random.choice(["each", "each", "last", "pooled"])
        return replace(program, output=_readout(random, program, domains), layout=replace(layout, answer=answer))
    return replace(program, layout=replace(layout, answer=random.choice(["each"] * 5 + ["last"])))


def _on_characters(random, program):
    first = Map("character", Call(random.choice(OF_CHARACTERS), (Variable("tokens"),)))
    return replace(program, operations=(first,), vocabulary=tuple(random.sample(CHARACTERS, 3)))


def _generator(random, program, domains):
    """Most write tokens that they can read back, and so go on for a while."""
    roll, tokens = random.random(), program.vocabulary
    if roll < 0.3:
        return replace(program, output=_readout(random, program, domains, (*tokens[::-1], BLANK)))
    rows = tuple(((value,), random.choice([*tokens, *tokens, BLANK])) for value in domains[program.output])
    last = Map("token", Lookup((Variable(program.output),), rows, BLANK))
    return replace(program, operations=(*program.operations, last), output="token") if roll < 0.8 else program


def random_inputs(program, seed, count=30):
    random = Random(seed)
    return [
        [str(token) for token in random.choices(program.vocabulary, k=random.randint(0, program.max_length))]
        for _ in range(count)
    ]


def _variable(random, domains):
    names = list(domains)
    return names[-1] if random.random() < 0.4 else random.choice(names)


def _operation(random, name, domains, vocabulary):
    kind = random.choice(["copy", "copy", "count", "sum", "mean", "extreme", "map", "map", "map", "class", "scan"])
    if kind == "scan":
        return _scan(random, name, domains)
    if kind == "map":
        return Map(name, _logic(random, domains, 3) if random.random() < 0.25 else _expression(random, domains, 2))
    if kind == "class":
        feature = random.choice(list(FEATURES))
        members = sorted({FEATURES[feature](str(token)) for token in vocabulary})
        return WordClass(name, feature, (tuple(members[:1]), tuple(members[1:2])), random.randint(0, 2))
    selector, values, sees_start = (
        _selector(random, domains, 2),
        _variable(random, domains),
        random.random() < 0.3,
    )
    if kind == "extreme":
        return Extreme(name, selector, values, random.random() < 0.5, sees_start)
    if kind == "mean":
        return Mean(name, selector, values, random.choice([0, BLANK, -1]), sees_start)
    return (Copy if kind == "copy" else Sum)(name, selector, None if kind == "count" else values, sees_start)


def _scan(random, name, domains):
    """Its state stays small: a table's result, a remainder or a bounded count."""
    parts = PART_NAMES[: random.choice([1, 1, 2])]
    inside = domains | dict.fromkeys(parts, (0, 1, 2))

    def step():
        state, read, roll = Variable(random.choice(parts)), _variable(random, domains), random.random()
        if roll < 0.4:
            rows = tuple((cell, random.randrange(3)) for cell in itertools.product(range(3), domains[read]))
            return Lookup((state, Variable(read)), rows, random.choice([0, BLANK]))
        if roll < 0.5:
            return _expression(random, inside, 1)
        total = Call(random.choice("+-*"), (state, _expression(random, inside, 1)))
        return Call(random.choice(["%", "%", "min"]), (total, Constant(3)))

    return Scan(name, tuple(step() for _ in parts), tuple(random.randrange(3) for _ in parts), random.random() < 0.4)


def _selector(random, domains, depth):
    roll = random.random()
    if depth and roll < 0.25:
        return random.choice([And, Or])(tuple(_selector(random, domains, depth - 1) for _ in range(2)))
    if depth and roll < 0.32:
        return Not(_selector(random, domains, depth - 1))
    if roll < 0.38:
        return EVERYTHING
    keys = _variable(random, domains)
    queries = keys if random.random() < 0.5 else _variable(random, domains)
    if roll < 0.75:
        return Relation(keys, queries, random.choice(list(COMPARISONS)), random.choice([0, 0, 0, -1, 1, 2]))
    if roll < 0.9:
        return Pairs(keys, queries, tuple((random.choice(domains[keys]), query) for query in domains[queries]))
    pairs = itertools.product(domains[keys], domains[queries])
    return Pairs(keys, queries, tuple(pair for pair in pairs if random.random() < 0.4))


def _expression(random, domains, depth):
    roll = random.random()
    if depth == 0 or (depth == 1 and roll < 0.6):
        return Variable(_variable(random, domains)) if random.random() < 0.7 else Constant(random.choice(CONSTANTS))
    if roll > 0.75:
        names = [_variable(random, domains) for _ in range(random.randint(1, 2))]
        results = random.choice([[0, 1, 2, -3], ["x", "y", BLANK], CONSTANTS])
        cells = itertools.product(*(domains[name] for name in names))
        rows = tuple((cell, random.choice(results)) for cell in cells if random.random() < 0.8)
        return Lookup(tuple(map(Variable, names)), rows, random.choice(results))
    function = random.choice([name for name in ARITY if name not in ("as_text", *OF_CHARACTERS)])
    return Call(function, tuple(_expression(random, domains, depth - 1) for _ in range(ARITY[function])))


def _logic(random, domains, depth):
    """Tests beside marks, counts and symbols, under nested Boolean operators."""
    if depth < 3 and random.random() < 1 - 0.3 * depth:
        leaf = Variable(_variable(random, domains))
        return leaf if random.random() < 0.5 else Call("!=", (leaf, _expression(random, domains, 0)))
    function = random.choice(["and", "and", "or", "or", "not"])
    return Call(function, tuple(_logic(random, domains, depth - 1) for _ in range(ARITY[function])))


def _readout(random, program, domains, classes=None):
    classes = classes or random.choice([("x", "y"), (0, 1, 2), ("x", BLANK, 7)])

    def scores():
        return tuple(random.randint(-2, 2) for _ in classes)

    terms = []
    for name in [*random.sample(list(domains), 2), program.output]:
        if all(isinstance(value, int) for value in domains[name]) and random.random() < 0.5:
            try:
                replace(program, output=Readout(classes, scores(), (Slope(name, scores()),)))
            except TprogError:
                continue
            terms.append(Slope(name, scores()))
        else:
            terms.append(Votes(name, tuple((value, scores()) for value in domains[name] if random.random() < 0.8)))
    return Readout(classes, scores(), tuple(terms))
