"""Rewrites the tables of docs/results.md from the results in results/. Each stands between two comments."""

import json
import re
from pathlib import Path
from statistics import fmean, median, stdev

from tprog.experiments.comparison import compare, grouped, methods_of, score
from tprog.experiments.records import COLUMNS
from tprog.experiments.tables import points

ROOT = Path(__file__).parent.parent
PAGE = ROOT / "docs" / "results.md"
BLOCK = re.compile(r"(<!-- ([a-z_]+) ([\w-]+) -->\n).*?(<!-- end -->)", re.DOTALL)
STUDIES = {
    "table-1": ["paper", "group-8"],
    "delft-shape": ["ablation-3"],
    "ablation-3": [],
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


def problems_of(experiment):
    """Its runs, with any of the thorough and short recipes."""
    files = (ROOT / "results" / f"{experiment}{recipe}" / "results.json" for recipe in ("", "-thorough", "-short"))
    runs = [run for file in files if file.exists() for run in json.loads(file.read_text())["runs"]]
    return compare([dict.fromkeys(COLUMNS) | run for run in runs], STUDIES.get(experiment, [experiment]))


def brief(fraction):
    """With one decimal, still rounded down."""
    return "100" if fraction == 1 else points(fraction)[:-1]


def whole(row):
    return brief(row["test_sequence_accuracy"])


def method_columns(problems, others, show):
    methods = methods_of(problems)
    sized = len({problem.name for problem in problems}) < len(problems)
    columns = dict.fromkeys(name for problem in problems for name in others(problem))
    yield ["", *columns, *(TITLES.get(method, method.capitalize()) for method in methods)]
    for problem in problems:
        published = [others(problem).get(column, "") for column in columns]
        yield [
            f"{problem.name} {problem.size}" if sized else problem.name,
            *published,
            *(show(problem.by_method[m]) for m in methods),
        ]


def accuracy(problems):
    def show(runs):
        scores = [score(row, "test") for row in runs.best_configuration]
        best = f"{points(score(runs.best, 'test'))} / {whole(runs.best)}"
        if runs.best["test_f1"] is None and not runs.best["vocab_size"]:  # a sequence has one label
            best = points(score(runs.best, "test"))
        if runs.best["test_strict_f1"] is not None:
            best = f"{points(runs.best['test_strict_f1'])} strict, {points(runs.best['test_f1'])} conlleval"
        return f"{best} ({points(fmean(scores))} ± {100 * stdev(scores):.2f})" if len(set(scores)) > 1 else best

    return method_columns(
        problems, lambda problem: {figure.label: points(figure.score) for figure in problem.published}, show
    )


def cost(problems):
    def show(runs):
        seconds = f"{median(row['cpu_seconds'] for row in runs.rows):.0f} s"
        best = runs.best
        return seconds if best["lines"] is None else f"{best['operations']} / {best['lines']:,}, {seconds}"

    def published(problem):
        return next(({"Paper's lines": str(figure.lines)} for figure in problem.published if figure.lines), {})

    return method_columns(problems, published, show)


def shapes(problems):
    tables = [problem.by_method["gradient"].configurations for problem in problems]
    yield ["", *(problem.name for problem in problems)]
    for shape in tables[0]:
        yield [shape, *(points(fmean(score(row, "test") for row in table[shape])) for table in tables)]


def by_examples(problems):
    counts = sorted({problem.examples for problem in problems})
    yield ["", *(f"{count:,}" for count in counts)]
    for name, members in grouped(problems, lambda problem: f"{problem.name} {problem.size}").items():
        found = {
            problem.examples: f"{brief(problem.published[0].score)} · {brief(score(best, 'test'))} / {whole(best)}"
            for problem in members
            for best in [problem.by_method["gradient"].best]
        }
        yield [name, *(found.get(count, "") for count in counts)]


def by_steps(problems):
    steps = sorted({row["steps"] for row in problems[0].by_method["gradient"].rows})
    yield ["", *(f"{count:,} steps" for count in steps), "Delft"]
    for problem in problems:
        runs = grouped(problem.by_method["gradient"].rows, lambda row: row["steps"])
        scores = [[score(row, "test") for row in runs[count]] for count in steps]
        cells = (f"{brief(fmean(seeds))} ± {100 * stdev(seeds):.1f}" for seeds in scores)
        yield [f"{problem.name}, {problem.examples:,} examples", *cells, brief(problem.published[0].score)]


def rewritten(page):
    def table(match):
        kinds = {kind.__name__: kind for kind in (accuracy, cost, shapes, by_examples, by_steps)}
        header, *rows = kinds[match[2]](problems_of(match[3]))
        lines = [f"| {' | '.join(row)} |\n" for row in (header, *rows)]
        return "".join([match[1], lines[0], "|---" * len(header) + "|\n", *lines[1:], match[4]])

    return BLOCK.sub(table, page)


if __name__ == "__main__":
    PAGE.write_text(rewritten(PAGE.read_text(encoding="utf-8")), encoding="utf-8")
