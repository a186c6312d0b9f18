"""How fast emitted programs run: one shaped like the paper's largest, one like its tagger, and any given files."""

import argparse
import itertools
import time
from pathlib import Path
from random import Random

from tprog.emit import emit_python
from tprog.program import Copy, Lookup, Map, Pairs, Program, Readout, Variable, Votes, WordClass
from tprog.program.variables import sample_tokens, variable_domains
from tprog.store.program_json import load_program


def grow(program, random, heads, maps, classes, readable):
    """The program with random heads and maps over the readable variables, and a readout of them all."""
    domains = {name: domain for name, domain in variable_domains(program).items() if name in readable}
    operations = list(program.operations)
    for index in range(heads):
        keys, queries, values = random.choices(list(domains), k=3)
        pairs = tuple((random.choice(domains[keys]), query) for query in domains[queries])
        operations.append(Copy(f"head{index}", Pairs(keys, queries, pairs), values, sees_start=True))
        domains[f"head{index}"] = domains[values]
    for index in range(maps):
        names = random.sample(list(domains), 2)
        rows = tuple((cell, random.randrange(8)) for cell in itertools.product(*map(domains.get, names)))
        operations.append(Map(f"map{index}", Lookup(tuple(map(Variable, names)), rows, 0)))
        domains[f"map{index}"] = tuple(range(8))
    terms = tuple(
        Votes(name, tuple((value, tuple(random.randint(-999, 999) for _ in range(classes))) for value in domain))
        for name, domain in domains.items()
    )
    readout = Readout(tuple(range(classes)), (0,) * classes, terms)
    return Program(tuple(operations), readout, program.vocabulary, program.max_length)


def measure(name, program, words, length, seconds):
    namespace = {"__name__": "program"}
    exec(emit_python(program).text, namespace)
    random, calls, began = Random(0), 0, time.process_time()
    while (spent := time.process_time() - began) < seconds:
        namespace["run"](random.choices(words, k=length))
        calls += 1
    each = spent / calls
    print(f"| {name} | {len(program.operations)} | {length} | {1000 * each:.3f} | {length / each:,.0f} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", nargs="*", type=Path, help="program.json files, each timed at 16 and 1,000 tokens")
    parser.add_argument("--seconds", type=float, default=0.5, help="CPU time for each row")
    arguments, random = parser.parse_args(), Random(0)
    print("| Program | Operations | Tokens | ms a call | Tokens a second |\n|---|---|---|---|---|")
    digits = tuple(range(6))
    random_model = grow(Program((), "tokens", digits, 8), random, 24, 12, 8, {"tokens", "positions"})
    measure("random, 24 heads and 12 maps", random_model, digits, 8, arguments.seconds)
    words = ["".join(random.choices("abcdefghijklmnop", k=7)) for _ in range(10_000)]
    words = list(dict.fromkeys(words))
    shuffles = [random.sample(words, len(words)) for _ in range(8)]
    classes = [
        WordClass(f"word{i}", "word", tuple(tuple(s[c::32]) for c in range(32)), 0) for i, s in enumerate(shuffles)
    ]
    tagger = grow(Program(tuple(classes), "tokens", None), random, 16, 0, 9, {word.name for word in classes})
    for length in (5, 15, 30, 100, 1000):
        measure("random tagger, 8 word classes and 16 heads", tagger, words, length, arguments.seconds)
    for path in arguments.programs:
        program = load_program(path)
        for length in [program.max_length] if program.max_length else [16, 1000]:
            measure(str(path), program, sample_tokens(program), length, arguments.seconds)


if __name__ == "__main__":
    main()
