"""Programs written by hand, and run folders around them."""

from random import Random

from tprog.data.examples import Example
from tprog.data.metrics import split_metrics
from tprog.program import (
    BLANK,
    END,
    EVERYTHING,
    Constant,
    Copy,
    Layout,
    Lookup,
    Map,
    Pairs,
    Program,
    Readout,
    Relation,
    Sum,
    Variable,
    Votes,
    WordClass,
    call,
)
from tprog.rasp import scan, to_program, tokens
from tprog.store.program_json import save_program
from tprog.store.runs import Run

REVERSE = Program(
    (
        Sum("length", EVERYTHING),
        Map("mirror", call("-", call("+", Variable("length"), Constant(1)), Variable("positions"))),
        Copy("flipped", Relation("positions", "mirror"), "tokens"),
    ),
    "flipped",
    tuple("abcde"),
)
IDENTITY = Program((), "tokens", None)
SAME_TOKEN = Program((Copy("twin", Relation("tokens", "tokens"), "positions"),), "twin", None)
BRANCHING = Program(
    (
        *SAME_TOKEN.operations,
        Sum("length", EVERYTHING),
        Map("either", call("if", call("==", Variable("tokens"), Constant("a")), Variable("twin"), Variable("length"))),
    ),
    "either",
    ("a", "b"),
)

TAGGER = Program(
    (
        WordClass("kind", "word", (("the", "in", "met"), ("Ada", "Alan"), ("Paris", "Rome")), 0),
        Copy("before", Relation("positions", "positions", "==", -1), "kind"),
    ),
    Readout(
        ("O", "B-PER", "I-PER", "B-LOC"),
        (2, 0, 0, 0),
        (Votes("kind", ((1, (0, 5, 4, 0)), (2, (0, 0, 0, 6)))), Votes("before", ((1, (0, 0, 2, 0)),))),
    ),
    None,
)
TAGGED = (
    Example(("Ada", "met", "Alan", "in", "Rome"), ("B-PER", "O", "B-PER", "O", "B-LOC")),
    Example(("Ada", "in", "Oslo"), ("B-PER", "O", "B-LOC")),
)
CLASSIFIER = Program(
    (WordClass("mood", "lowercase", (("good", "fine"), ("bad",)), 2),),
    Readout(("neg", "pos"), (1, 0), (Votes("mood", ((0, (0, 5)), (1, (3, 0)))),)),
    None,
    layout=Layout("pooled"),
)

AWKWARD = (
    "</script>", "<b>x</b>", "[red]", "$x$", "$\\nope$", "\x1b[31m", "😀", "👩\u200d🔬", "שלום", "مرحبا", "\u202eab",
    "<s>", "START", '"', "'", "\\", "=1+1", "{{x}}", "&amp;", "漢字",
)  # fmt: skip
AWKWARD_SHOWN = tuple(
    {"\x1b[31m": "\\x1b[31m", "\u202eab": "\\u202eab", "START": '"START"'}.get(token, token) for token in AWKWARD
)
AWKWARD_PROGRAM = Program(
    (
        Copy("<i>$twin$", Relation("tokens", "tokens"), "tokens"),
        Map("next", Lookup((Variable("<i>$twin$"),), tuple(zip(zip(AWKWARD), AWKWARD[1:])), AWKWARD[0])),
    ),
    "next",
    AWKWARD,
    description="</title><script>throw 1</script>",
)


COUNTDOWN = Program(
    (
        Copy("before", Relation("positions", "positions", "==", -1), "tokens"),
        Map("last", call("if", call("==", Variable("tokens"), Constant(END)), Variable("before"), Variable("tokens"))),
        Map("output", Lookup((Variable("last"),), (((3,), 2), ((2,), 1)), BLANK)),
    ),
    "output",
    (1, 2, 3),
    layout=Layout("next", causal=True, end_marker=True),
)


def remainder(times=2, digits=2):
    """A machine of seven states."""
    return to_program(scan(lambda state: (times * state + tokens) % 7, 0), vocabulary=range(digits))


def reversals(count=60, wrong=4):
    """Examples of reversing, of which the first few have a wrong first label."""
    random = Random(0)
    inputs = [tuple(random.choices("abcd", k=random.randint(2, 8))) for _ in range(count)]
    return tuple(
        Example(tokens, ("e", *tokens[-2::-1]) if index < wrong else tokens[::-1])
        for index, tokens in enumerate(inputs)
    )


def make_run(folder, program, examples=None, **metrics):
    save_program(program, folder / "program.json")
    if examples is not None:
        run = Run(folder)
        run.save_test_examples(examples)
        test = split_metrics(program.output_slots([example.tokens for example in examples]), examples, program.layout)
        run.save_metrics({"operations": len(program.operations), "seconds": 1.5, "test": test} | metrics)
    return folder


def wide_program(operations=36):
    """Three layers of heads that look up tables, all read by a readout, as training makes them."""
    random, names, steps = Random(0), ["tokens"], []
    symbols = tuple("abcde")
    for index in range(operations):
        keys, queries, values = (random.choice(names[: 1 + index // 12 * 12]) for _ in range(3))
        table = Pairs(keys, queries, tuple((random.choice(symbols), query) for query in symbols))
        steps.append(Copy(f"head_{index}", table, values))
        names.append(f"head_{index}")
    terms = tuple(
        Votes(name, tuple((symbol, tuple(random.randint(-99, 99) for _ in symbols)) for symbol in symbols))
        for name in names
    )
    return Program(tuple(steps), Readout(symbols, (3, 1, 4, 1, 5), terms), symbols)
