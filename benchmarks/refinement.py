"""Accuracy, size and CPU time before and after refinement, for trained programs saved as TASK-NAME.json."""

import argparse
import time
from pathlib import Path

from tprog.data.metrics import score_program
from tprog.data.task_examples import draw_splits, size_task
from tprog.data.tasks import TASKS
from tprog.emit import emit_python
from tprog.program.variables import program_size
from tprog.progress import Monitor
from tprog.refinement.refine import refine
from tprog.store.program_json import load_program


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", nargs="+", type=Path, help="trained at the task's published size, data seed 0")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--show", action="store_true", help="also print each pick and its front")
    arguments = parser.parse_args()
    print(
        "| Program | Validation % | Test % | Operations | Size | Lines | CPU seconds |\n|---|---|---|---|---|---|---|"
    )
    for path in arguments.programs:
        splits = draw_splits(size_task(TASKS[path.stem.rsplit("-", 1)[0]]))
        trained, began = load_program(path), time.process_time()
        front = refine(trained, splits.dataset, Monitor(), seed=arguments.seed)
        seconds, source = time.process_time() - began, emit_python(front[0])
        before, after = (measures(program, splits) for program in (trained, front[0]))
        changes = " | ".join(f"{old} → {new}" for old, new in zip(before, after))
        print(f"| {path.stem} | {changes} | {source.logic_lines} | {seconds:.1f} |", flush=True)
        if arguments.show:
            print(*source.text.split("\n")[: source.logic_lines], *(measures(p, splits) for p in front), sep="\n")


def measures(program, splits):
    accuracies = [score_program(program, part).token_accuracy for part in (splits.dataset.validation, splits.test)]
    return *(f"{100 * accuracy:.2f}" for accuracy in accuracies), len(program.operations), program_size(program)


if __name__ == "__main__":
    main()
