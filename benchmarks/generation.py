"""Generators learned on short examples: whether they hold on long ones, and how each form's time grows with length."""

import argparse
import time
import warnings
from dataclasses import replace
from random import Random

import tprog
from tprog.compiler.weights import compile_weights
from tprog.emit import emit_python

LEARNED, TESTED, PROMPTS = 20, 150, 20
RULES = {"copy": list, "reverse": lambda tokens: tokens[::-1], "sort": lambda tokens: sorted(tokens, key=int)}


def example(name, random, size):
    """A prompt and a completion of so many tokens."""
    if name == "count":
        first = random.randrange(max(40, size))
        return [str(first), str(first + size - 1)], [str(number) for number in range(first, first + size)]
    prompt = [str(random.randrange(20)) for _ in range(size)]
    return prompt, RULES[name](prompt)


def learned(name, seed):
    random = Random(seed)
    rows = (example(name, random, random.randint(1, LEARNED)) for _ in range(2000))
    return tprog.learn([{"prompt": prompt, "completion": completion} for prompt, completion in rows], seed=seed)


def seconds(run, prompt):
    began = time.process_time()
    run(prompt)
    return time.process_time() - began


def growth(program):
    from tprog.transformer.model import CompiledModel

    emitted = {"__name__": "program"}
    exec(emit_python(program).text, emitted)
    weights = CompiledModel.from_tensors(*compile_weights(replace(program, vocabulary=(*range(20),), max_length=500)))
    forms = {"interpreter": (program, 1000), "program.py": (emitted["run"], 1000), "weights": (weights, 250)}
    print("\n| Sorting by | Tokens | Seconds | For half as many |\n|---|---|---|---|")
    for name, (run, size) in forms.items():
        half, whole = (seconds(run, example("sort", Random(0), n)[0]) for n in (size // 2, size))
        print(f"| {name} | {size} | {whole:.2f} | {half:.2f} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=3)
    seeds = range(parser.parse_args().seeds)
    warnings.simplefilter("ignore")
    print(f"| Task | Seconds | Lines | Right on {TESTED} tokens |\n|---|---|---|---|")
    for name in ("count", *RULES):
        results = [learned(name, seed) for seed in seeds]
        prompts, completions = zip(*(example(name, Random(number), TESTED) for number in range(PROMPTS)))
        right = sum(result.program.output_slots(prompts) == [[*row, None] for row in completions] for result in results)
        times, lines = ([result.metrics[key] for result in results] for key in ("seconds", "lines"))
        print(f"| {name} | {min(times):.1f}–{max(times):.1f} | {max(lines)} | {right} of {len(results)} |", flush=True)
    growth(results[0].program)


if __name__ == "__main__":
    main()
