"""Rewrites the tables of docs/results.md from the results in results/. Each stands between two comments."""

import json
import re
from pathlib import Path
from statistics import fmean, median, stdev

from tprog.experiments.comparison import compare, grouped, methods_of, score
from tprog.experiments.results import COLUMNS
from tprog.experiments.tables import percent

ROOT = Path(__file__).parent.parent
PAGE = ROOT / "docs" / "results.md"
BLOCK = re.compile(r"(<!-- ([a-z_]+) ([\w-]+) -->\n).*?(<!-- end -->)", re.DOTALL)
STUDIES = {"table-1": ["paper"], "language": ["paper"], "paper-recipe": ["paper", "ablation-1"]}


def cells_of(experiment):
    runs = json.loads((ROOT / "results" / experiment / "results.json").read_text())["runs"]
    return compare([dict.fromkeys(COLUMNS) | run for run in runs], STUDIES.get(experiment, [experiment]))


def whole(row):
    return "100" if row["test_sequence_accuracy"] == 1 else f"{min(99.9, 100 * row['test_sequence_accuracy']):.1f}"


def by_method(cells, others, show):
    methods = methods_of(cells)
    sized = len({cell.name for cell in cells}) < len(cells)
    columns = dict.fromkeys(name for cell in cells for name in others(cell))
    yield ["", *columns, *map(str.capitalize, methods)]
    for cell in cells:
        published = [others(cell).get(column, "") for column in columns]
        yield [
            f"{cell.name} {cell.size}" if sized else cell.name,
            *published,
            *(show(cell.entries[m]) for m in methods),
        ]


def accuracy(cells):
    def show(entry):
        scores = [score(row, "test") for row in entry.best_configuration]
        best = f"{percent(score(entry.best, 'test'))} / {whole(entry.best)}"
        if entry.best["test_f1"] is None and not entry.best["vocab_size"]:  # a sequence has one label
            best = percent(score(entry.best, "test"))
        return f"{best} ({percent(fmean(scores))} ± {100 * stdev(scores):.2f})" if len(set(scores)) > 1 else best

    return by_method(cells, lambda cell: {figure.label: percent(figure.score) for figure in cell.published}, show)


def cost(cells):
    def show(entry):
        seconds = f"{median(row['cpu_seconds'] or row['seconds'] for row in entry.rows):.0f} s"
        best = entry.best
        return seconds if best["lines"] is None else f"{best['operations']} / {best['lines']:,}, {seconds}"

    def published(cell):
        return next(({"Paper's lines": str(figure.lines)} for figure in cell.published if figure.lines), {})

    return by_method(cells, published, show)


def shapes(cells):
    tables = [cell.entries["gradient"].configurations for cell in cells]
    yield ["", *(cell.name for cell in cells)]
    for shape in tables[0]:
        yield [shape, *(percent(fmean(score(row, "test") for row in table[shape])) for table in tables)]


def by_examples(cells):
    counts = sorted({cell.examples for cell in cells})
    yield ["", *(f"{count:,}" for count in counts)]
    for name, members in grouped(cells, lambda cell: f"{cell.name} {cell.size}").items():
        found = {
            cell.examples: f"{100 * cell.published[0].score:.1f} · {100 * score(best, 'test'):.1f} / {whole(best)}"
            for cell in members
            for best in [cell.entries["gradient"].best]
        }
        yield [name, *(found.get(count, "") for count in counts)]


def rewritten(page):
    def table(match):
        kinds = {kind.__name__: kind for kind in (accuracy, cost, shapes, by_examples)}
        header, *rows = kinds[match[2]](cells_of(match[3]))
        lines = [f"| {' | '.join(row)} |\n" for row in (header, *rows)]
        return "".join([match[1], lines[0], "|---" * len(header) + "|\n", *lines[1:], match[4]])

    return BLOCK.sub(table, page)


if __name__ == "__main__":
    PAGE.write_text(rewritten(PAGE.read_text(encoding="utf-8")), encoding="utf-8")
