"""Test scores of emitted taggers and classifiers on public data. Calling it again repeats no finished run.

DATA holds conll2003/eng.{train,testa,testb}, wnut17/, trec/, and mr/ and subj/ with one file per class.
"""

import argparse
import json
import multiprocessing
import resource
import statistics
import time
from dataclasses import dataclass, replace
from pathlib import Path

from tprog.data.baselines import baselines
from tprog.data.metrics import overall_metrics
from tprog.data.readers import SourceOptions, read_examples, read_splits
from tprog.emit import emit_python
from tprog.progress import Monitor
from tprog.store.atomic import write_atomically
from tprog.store.program_json import save_program


@dataclass(frozen=True)
class Study:
    train: str
    validation: str | None = None
    test: str | None = None
    max_length: int | None = None
    vectors: bool = True
    recipe: str = "default"


CONLL = Study("conll2003/eng.train", "conll2003/eng.testa", "conll2003/eng.testb", max_length=30)
STUDIES = {
    "conll": CONLL,
    "trec": Study("trec/train_5500.label", test="trec/TREC_10.label"),
    "mr": Study("mr"),
    "subj": Study("subj"),
    "wnut17": Study("wnut17/wnut17train.conll", "wnut17/emerging.dev.conll", "wnut17/emerging.test.annotated"),
    "conll-no-vectors": replace(CONLL, vectors=False),
    "conll-paper": replace(CONLL, recipe="paper"),
}


def headline(metrics, strict=False):
    """Entity F1 for a tagger, as conlleval counts it or in strict IOB2, and otherwise accuracy, in percent."""
    if "entities" not in metrics:
        return 100 * metrics["token_accuracy"]
    return 100 * (metrics["entities"]["strict"] if strict else metrics["entities"])["f1"]


def run_once(study, seed, arguments, folder):
    from tprog.gradient.language.learner import language_recipe, train_language
    from tprog.gradient.plan import Plan

    began = time.monotonic()
    train, validation, test = (name and arguments.data / name for name in (study.train, study.validation, study.test))
    splits = read_splits(
        train,
        SourceOptions(validation=validation, test=test, data_seed=arguments.data_seed, max_length=study.max_length),
    )
    dataset = replace(splits.dataset, as_published=study.recipe == "paper")
    checkpoint = folder / "training.safetensors"
    resumed = checkpoint.exists()
    recipe = language_recipe(study.recipe, dataset)
    if arguments.epochs:
        recipe = replace(recipe, epochs=arguments.epochs, steps=None, validations=min(5, recipe.validations))
    plan = Plan(recipe, seed, threads=arguments.threads, checkpoint=checkpoint)
    trained = train_language(dataset, plan, Monitor(), vectors=arguments.vectors if study.vectors else None)
    program = trained.model.program()
    source = emit_python(program)
    result = {"seconds": time.monotonic() - began, "cpu_seconds": time.process_time(), "resumed": resumed}
    save_program(program, folder / "program.json")
    write_atomically(folder / "program.py", source.text)

    emitted = {"__name__": "program"}
    exec(source.text, emitted)
    parts = {"validation": dataset.validation, "test": splits.test}
    if study.max_length:
        parts["whole_test"] = read_examples(test)[0]
    began = time.process_time()
    answers = {tokens: emitted["run"](list(tokens)) for tokens in {e.tokens for part in parts.values() for e in part}}
    result["tokens_per_second"] = sum(map(len, answers)) / (time.process_time() - began)
    for name, examples in parts.items():
        result[name] = overall_metrics([answers[example.tokens] for example in examples], examples, dataset.layout)
    result["baseline"] = max(map(headline, baselines(dataset, splits.test).values()))
    result["megabytes"] = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    write_atomically(folder / "result.json", json.dumps(result | {"lines": source.logic_lines}))
    for path in folder.glob("training*.safetensors"):
        path.unlink()


def result_of(name, seed, arguments):
    """Each run has a process of its own, so that its peak memory is its own."""
    length = f"-epochs{arguments.epochs}" if arguments.epochs else ""
    folder = arguments.out / f"{name}{length}-data{arguments.data_seed}-seed{seed}"
    if not (folder / "result.json").exists():
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            pool.apply(run_once, (STUDIES[name], seed, arguments, folder))
    return json.loads((folder / "result.json").read_text())


def row(name, results):
    def scores(part, strict=False):
        if part not in results[0]:
            return ""
        each = [headline(result[part], strict) for result in results]
        return f"{statistics.mean(each):.1f}" + (f" ({', '.join(f'{x:.1f}' for x in each)})" if each[1:] else "")

    def mean(key):
        return f"{statistics.mean(result[key] for result in results):,.0f}"

    seconds = ["resumed"] * 2 if any(r["resumed"] for r in results) else [mean("seconds"), mean("cpu_seconds")]
    tests = [scores(part, strict) for part in ("test", "whole_test") for strict in (False, True)]
    cells = [name, scores("validation"), *tests, f"{results[0]['baseline']:.1f}", *seconds]
    return f"| {' | '.join([*cells, mean('megabytes'), mean('lines'), mean('tokens_per_second')])} |"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--out", type=Path, default=Path("runs/language"))
    parser.add_argument("--only", nargs="+", choices=STUDIES, default=list(STUDIES))
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    parser.add_argument("--data-seed", type=int, default=0, help="chooses the tenths that are held out")
    parser.add_argument("--vectors", default="google-bert/bert-base-cased")
    parser.add_argument("--epochs", type=int, help="instead of the recipe's own number")
    parser.add_argument("--threads", type=int, default=1)
    arguments = parser.parse_args()
    scores = "Validation | Test | Strict | Whole test | Strict | Baseline"
    print(f"| Data | {scores} | Seconds | CPU seconds | Peak MB | Lines | Tokens/s |\n" + "|---" * 12 + "|")
    for name in arguments.only:
        print(row(name, [result_of(name, seed, arguments) for seed in arguments.seeds]), flush=True)


if __name__ == "__main__":
    main()
