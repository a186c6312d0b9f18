"""What a report says of a run's results, read from its metrics. A run may lack any of them, or all."""

import math
import re
from dataclasses import dataclass, replace
from operator import itemgetter
from typing import Any

from tprog.data.metrics import percent
from tprog.errors import counted
from tprog.program import Head, Program
from tprog.store.runs import agreeing_forms
from tprog.view.charts import Chart, line_chart
from tprog.view.scores import (
    SPLIT_WORDS,
    Metrics,
    Table,
    accuracy_table,
    counts_blanks,
    detail_tables,
    headline,
    run_scores,
    tokens_right,
)
from tprog.view.stages import depth_text
from tprog.view.wording import visible

_METHODS = {
    "search": "Found by search",
    "gradient": "Trained by gradient descent",
    "refined": "Trained by gradient descent, then refined by local search",
}
_MOST_DISAGREEING = 10
_LISTED_OUTPUTS = re.compile(r"( output tokens?| labels?) \(.*\)\.$")  # in a reader's note; a page is shared


@dataclass(frozen=True)
class Summary:
    verdict: tuple[str, str] | None  # a style, and the words
    facts: list[str]
    tiles: list[tuple[str, str, str]]  # a figure, its name, and a detail
    notes: list[str]
    charts: list[Chart]
    tables: list[Table]
    mistakes: list[list[list[Any]]]  # split, input, given output, the program's
    disagreeing: list[list[list[Any]]]  # input, given output, the program's
    rivals: list[list[list[Any]]]  # input, the program's output, another's
    why_not_exact: str  # unless the program's description says so already


def summarize(program: Program, metrics: Metrics) -> Summary:
    exact = metrics.get("exact")
    charts = [_by_length(program, metrics), *_curves(metrics), _front(metrics)]
    split, scores = headline(metrics)
    tables = [accuracy_table("", run_scores(metrics), program.layout.gives_label)]
    tables += [replace(table, title=f"{table.title} ({split})") for table in detail_tables(scores)]
    mistakes, disagreeing = metrics.get("mistakes") or [], metrics.get("disagreeing") or []
    return Summary(
        None if exact is None else ("right", "✓ Exact") if exact else ("neutral", "Not exact"),
        _facts(program, metrics),
        _tiles(program, metrics),
        [visible(_LISTED_OUTPUTS.sub(r"\1.", str(note))) for note in metrics.get("notes") or ()],
        [chart for chart in charts if chart],
        [table for table in tables if table.rows],
        [[[row["split"]], *map(list, itemgetter("input", "wanted", "program")(row))] for row in mistakes],
        [[*map(list, itemgetter("input", "output", "predicted")(row))] for row in disagreeing[:_MOST_DISAGREEING]],
        [[rival["input"], *rival["outputs"]] for rival in metrics.get("rivals") or ()],
        "" if (reason := metrics.get("why_not_exact") or "") in program.description else visible(reason),
    )


def _facts(program: Program, metrics: Metrics) -> list[str]:
    facts = []
    if method := metrics.get("method"):
        seed = "" if metrics.get("seed") is None else f", seed {metrics['seed']}"
        facts.append(visible(f"{_METHODS.get(method, method)}{seed}"))
    limit = program.max_length
    facts.append("Takes inputs of any length" if limit is None else f"Takes up to {counted(limit, 'token')}")
    if not program.reads_language:
        facts.append(f"Takes {program.takes}")
    if checked := program.checked:
        facts.append("Edited since it was learned" if checked.edited else f"Checked on {checked.lengths}")
    if program.layout.causal:
        facts.append("Generates a token at a time" if program.layout.generates else "Causal")
    if verified := metrics.get("verified"):
        inputs = "all " * bool(verified["exhaustive"]) + counted(verified["inputs"], "input")
        facts.append(visible(f"Its forms agree on {inputs}: {agreeing_forms(verified['forms'])}"))
    return facts


def _tiles(program: Program, metrics: Metrics) -> list[tuple[str, str, str]]:
    tiles = []
    split, scores = headline(metrics)
    if scores:
        examples = "on " + counted(scores["examples"], f"{SPLIT_WORDS[split]} example")
        if entities := scores.get("entities"):
            detail = f"precision {percent(entities['precision'])}, recall {percent(entities['recall'])}"
            detail += f"; strict IOB2 F1 {percent(entities['strict']['f1'])}" if "strict" in entities else ""
            tiles.append((percent(entities["f1"]), "entity F1", detail))
        if not program.layout.gives_label:
            tiles.append((percent(tokens_right(scores)), "of tokens right", examples))
        noun = "labels" if program.layout.gives_label else "sequences"
        tiles.append((percent(scores["sequence_accuracy"]), f"of {noun} right", examples))
    operations = len(program.operations)
    heads = sum(isinstance(operation, Head) for operation in program.operations)
    layers = f"{counted(heads, 'head')}, {depth_text(program)}"
    tiles.append((f"{operations:,}", "operation" if operations == 1 else "operations", layers))
    if (seconds := metrics.get("seconds")) is not None:
        time = f"{seconds:.{1 if seconds < 10 else 0}f} s" if seconds < 120 else f"{seconds / 60:.1f} min"
        given = (metrics.get("train") or {}).get("examples")
        tiles.append((time, "to learn", f"from {counted(given, 'example')}" if given else ""))
    return tiles


def _by_length(program: Program, metrics: Metrics) -> Chart | None:
    split, scores = headline(metrics)
    lengths = scores.get("by_length") or {}
    tokens = [(int(length), tokens_right(part)) for length, part in lengths.items()]
    sequences = [(int(length), float(part["sequence_accuracy"])) for length, part in lengths.items()]
    series = {"labels": sequences} if program.layout.gives_label else {"tokens": tokens, "sequences": sequences}
    return line_chart(f"{SPLIT_WORDS[split].capitalize()} accuracy by length", "tokens in the input", series)


def _curves(metrics: Metrics) -> list[Chart | None]:
    def by_stage(key: str) -> dict[str, Any]:
        series: dict[str, list[tuple[float, float]]] = {}
        for point in metrics.get("curve") or ():
            if point.get(key) is not None and point.get("seconds") is not None:
                series.setdefault(visible(point["stage"]), []).append((float(point["seconds"]), float(point[key])))
        return series

    return [
        line_chart(
            f"Best accuracy while learning{_blanks_note(metrics)}",
            "seconds",
            by_stage("accuracy"),
            whole_x=False,
            stepped=True,
        ),
        line_chart("Loss while learning", "seconds", by_stage("loss"), percent=False, whole_x=False),
    ]


def _front(metrics: Metrics) -> Chart | None:
    front = metrics.get("front") or []
    measure = "operations" if len({entry["operations"] for entry in front}) == len(front) else "size"
    points = [(float(entry[measure]), float(entry["accuracy"])) for entry in front]
    picked = next((point for point, entry in zip(points, front) if entry.get("picked")), None)
    picked = picked if picked and all(map(math.isfinite, picked)) else None
    series = {"on validation examples" if metrics.get("validation", True) else "on training examples": points}
    return line_chart(f"Accuracy against size{_blanks_note(metrics)}", measure, series, stepped=True, picked=picked)


def _blanks_note(metrics: Metrics) -> str:
    return ", with blanks" * counts_blanks(headline(metrics)[1])
