"""Rewrites the tables of docs/results.md from the results in results/. Each stands between two comments."""

import json
import re
from operator import itemgetter
from pathlib import Path
from statistics import fmean, stdev

from tprog.experiments.comparison import compare, grouped, methods_of, score, scores
from tprog.experiments.records import COLUMNS
from tprog.experiments.tables import points

ROOT = Path(__file__).parent.parent
PAGE = ROOT / "docs" / "results.md"
BLOCK = re.compile(r"(<!-- ([a-z_]+) ([\w -]+) -->\n).*?(<!-- end -->)", re.DOTALL)
STUDIES = {
    "table-1": ["paper", "group-8"],
    "delft-shape": ["ablation-3"],
    "language": ["paper"],
    "paper-recipe": ["paper", "ablation-1"],
    "examples-and-steps": ["ablation-2"],
}
TITLES = {
    "gradient": "Default",
    "gradient, short recipe": "Short",
    "gradient, thorough recipe": "Thorough",
    "gradient, paper recipe": "Paper's recipe",
}


def problems_of(folders):
    """The tasks and sizes of the first folder, with the runs that any of the folders has on them."""
    runs = [json.loads((ROOT / "results" / folder / "results.json").read_text())["runs"] for folder in folders]
    place = itemgetter("name", "vocab_size", "max_length")
    first, *others = ([dict.fromkeys(COLUMNS) | run for run in part] for part in runs)
    shared = [row for rows in others for row in rows if place(row) in set(map(place, first))]
    return compare(first + shared, STUDIES.get(folders[0], folders[:1]))


def brief(fraction):
    """With one decimal, still rounded down."""
    return "100" if fraction == 1 else points(fraction)[:-1]


def spread(rows):
    seeds = scores(rows, "test")
    return f"{brief(fmean(seeds))} ± {100 * stdev(seeds):.1f}" if len(set(seeds)) > 1 else brief(seeds[0])


def by_method(problems, show, has_published=True):
    methods = methods_of(problems)
    is_sized = len({problem.name for problem in problems}) < len(problems)
    studies = dict.fromkeys(figure.label for problem in problems for figure in problem.published if has_published)
    yield ["", *studies, *(TITLES.get(method, method.capitalize()) for method in methods)]
    for problem in problems:
        published = {figure.label: points(figure.score) for figure in problem.published}
        yield [
            problem.title(["V/N"] * is_sized),
            *(published.get(study, "") for study in studies),
            *(show(problem.by_method[method]) for method in methods),
        ]


def best(problems):
    return by_method(problems, lambda runs: points(score(runs.best, "test")))


def means(problems):
    return by_method(problems, lambda runs: spread(runs.best_configuration))


def sequences(problems):
    def show(runs):
        size = f" ({runs.best['operations']})" * bool(runs.best["operations"])
        return brief(runs.best["test_sequence_accuracy"]) + size

    return by_method(problems, show, has_published=False)


def layers(problems):
    """The best shape at each depth."""
    depths = [grouped(problem.rows, itemgetter("layers")) for problem in problems]
    yield ["", *(f"L={count}" for count in depths[0])]
    for problem, runs in zip(problems, depths):
        chosen = (max(rows, key=lambda row: score(row, "validation")) for rows in runs.values())
        yield [problem.name, *(points(score(row, "test")) for row in chosen)]


def steps(problems):
    counts = sorted({row["steps"] for row in problems[0].rows})
    yield ["", *(f"{count:,} steps" for count in counts), "Delft"]
    for problem in problems:
        runs = grouped(problem.rows, itemgetter("steps"))
        name = f"{problem.name}, {problem.rows[0]['examples']:,} examples"
        yield [name, *(spread(runs[count]) for count in counts), brief(problem.published[0].score)]


def train_size(problems):
    yield ["Training examples", *(f"{problem.rows[0]['train_size']:,}" for problem in problems)]
    yield [problems[0].name, *(spread(problem.rows) for problem in problems)]


def rewritten(page):
    def table(match):
        kinds = {kind.__name__: kind for kind in (best, means, sequences, layers, steps, train_size)}
        header, *rows = kinds[match[2]](problems_of(match[3].split()))
        lines = [f"| {' | '.join(row)} |\n" for row in (header, *rows)]
        return "".join([match[1], lines[0], "|---" * len(header) + "|\n", *lines[1:], match[4]])

    return BLOCK.sub(table, page)


if __name__ == "__main__":
    PAGE.write_text(rewritten(PAGE.read_text(encoding="utf-8")), encoding="utf-8")
