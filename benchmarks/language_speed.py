"""The time of an epoch at the CoNLL shape, and how time and memory grow with the size of a corpus.

DATA holds conll2003/eng.train. A larger corpus repeats it, with the rare words of each copy spelled differently.
"""

import argparse
import multiprocessing
import resource
import tempfile
import time
from collections import Counter
from dataclasses import replace
from pathlib import Path

from tprog.data.readers import SourceOptions, read_examples, read_splits
from tprog.emit import emit_python
from tprog.progress import Monitor


def write_corpus(source, copies, path):
    examples = read_examples(source)[0]
    counts = Counter(token for example in examples for token in example.tokens)
    with path.open("w", encoding="utf-8") as file:
        for copy in range(copies):
            mark = chr(ord("a") + copy) if copy else ""
            for example in examples:
                tokens = [token + mark if counts[token] < 3 else token for token in example.tokens]
                file.write("".join(f"{token} {tag}\n" for token, tag in zip(tokens, example.output)) + "\n")


def measure(path, validation, recipe_name, arguments):
    """Times some steps in the middle of a short run, and scales them to an epoch."""
    from tprog.gradient.language.learner import language_recipe, train_language
    from tprog.gradient.plan import Plan

    clock = time.process_time if arguments.cpu_time else time.monotonic
    began = clock()
    dataset = read_splits(path, SourceOptions(validation=validation, test=validation, max_length=30)).dataset
    reading = clock() - began
    dataset = replace(dataset, validation=dataset.validation[:100])
    recipe = replace(language_recipe(recipe_name, dataset), steps=arguments.steps, validations=1)
    marks = []

    def note(update):
        if update.stage == "training" and update.step < arguments.steps:
            marks.append((update.step, clock()))

    plan = Plan(recipe, threads=arguments.threads)
    program = train_language(dataset, plan, Monitor(note), vectors=arguments.vectors).model.program()
    (first, start), (last, end) = marks[1], marks[-1]
    epoch = (end - start) / (last - first) * len(dataset.train) / recipe.batch_size

    emitted = {"__name__": "program"}
    exec(emit_python(program).text, emitted)
    began = clock()
    speed = sum(len(emitted["run"](list(example.tokens))) for example in dataset.train[:500]) / (clock() - began)
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    return f"| {recipe_name} | {len(dataset.train):,} | {reading:.1f} | {epoch:.1f} | {megabytes:,.0f} | {speed:,.0f} |"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--recipes", nargs="+", choices=("paper", "default"), default=["paper", "default"])
    parser.add_argument("--copies", nargs="+", type=int, default=[1, 3, 10])
    parser.add_argument("--steps", type=int, default=120, help="at least 30")
    parser.add_argument("--vectors")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--cpu-time", action="store_true", help="for a busy machine")
    arguments = parser.parse_args()
    print("| Recipe | Sentences | Reading, s | Epoch, s | Peak MB | Emitted, tokens/s |\n" + "|---" * 6 + "|")
    conll = arguments.data / "conll2003"
    with tempfile.TemporaryDirectory() as folder:
        for copies in arguments.copies:
            write_corpus(conll / "eng.train", copies, path := Path(folder, "train.conll"))
            for recipe in arguments.recipes:
                with multiprocessing.get_context("spawn").Pool(1) as pool:  # so that its peak memory is its own
                    print(pool.apply(measure, (path, conll / "eng.testa", recipe, arguments)), flush=True)


if __name__ == "__main__":
    main()
