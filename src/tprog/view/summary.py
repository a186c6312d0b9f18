"""What a report says of a run's results, read from its metrics. A run may lack any of them, or all."""

import math
from dataclasses import dataclass, field
from typing import Any

from tprog.data.metrics import percent
from tprog.errors import counted
from tprog.program import Head, Program
from tprog.store.claims import holds_out, scores_by_split
from tprog.store.runs import agreeing_forms
from tprog.view.charts import Chart, line_chart
from tprog.view.stages import depth_text
from tprog.view.wording import show, visible

Metrics = dict[str, Any]

_METHODS = {"search": "Found by search", "gradient": "Trained by gradient descent"}
_MOST_DISAGREEING = 20
_MOST_CONFUSED = 20


@dataclass(frozen=True)
class Table:
    title: str
    header: list[str]
    rows: list[list[str]]


@dataclass(frozen=True)
class Summary:
    verdict: tuple[str, str] | None  # a style, and the words
    facts: list[str]
    tiles: list[tuple[str, str, str]]  # a figure, its name, and a detail
    notes: list[str] = field(default_factory=list)
    charts: list[Chart] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)
    disagreeing: list[list[list[Any]]] = field(default_factory=list)  # input, given output, the program's
    rivals: list[list[list[Any]]] = field(default_factory=list)  # input, the program's output, another's
    why_not_exact: str = ""  # unless the program's description says so already


def summarize(program: Program, metrics: Metrics) -> Summary:
    exact = metrics.get("exact")
    charts = [_by_length(program, metrics), *_curves(metrics), _front(metrics)]
    return Summary(
        None if exact is None else ("right", "✓ Exact") if exact else ("neutral", "Not exact"),
        _facts(program, metrics),
        _tiles(program, metrics),
        [visible(str(note)) for note in metrics.get("notes") or ()],
        [chart for chart in charts if chart],
        [table for table in (_accuracy(program, metrics), _entity_types(metrics), _confusion(metrics)) if table.rows],
        [
            [_listed(row[part]) for part in ("input", "output", "predicted")]
            for row in (metrics.get("disagreeing") or [])[:_MOST_DISAGREEING]
        ],
        [[rival["input"], *rival["outputs"]] for rival in metrics.get("rivals") or ()],
        "" if (reason := metrics.get("why_not_exact") or "") in program.description else visible(reason),
    )


def _percent(fraction: float | None) -> str:
    return "–" if fraction is None else percent(fraction)


def _listed(tokens: Any) -> list[Any]:
    return [tokens] if isinstance(tokens, str) else list(tokens)


def _facts(program: Program, metrics: Metrics) -> list[str]:
    facts = []
    if method := metrics.get("method"):
        seed = "" if metrics.get("seed") is None else f", seed {metrics['seed']}"
        facts.append(visible(f"{_METHODS.get(method, method)}{seed}"))
    limit = program.max_length
    facts.append("Takes inputs of any length" if limit is None else f"Takes up to {counted(limit, 'token')}")
    if not program.reads_language:
        facts.append(f"Takes {program.takes}")
    if program.checked is not None and not program.checked.edited:
        facts.append(f"Checked on {program.checked.lengths}")
    if program.layout.causal:
        facts.append("Generates a token at a time" if program.layout.generates else "Causal")
    if verified := metrics.get("verified"):
        inputs = "all " * bool(verified["exhaustive"]) + counted(verified["inputs"], "input")
        facts.append(visible(f"Its forms agree on {inputs}: {agreeing_forms(verified['forms'])}"))
    return facts


def _tiles(program: Program, metrics: Metrics) -> list[tuple[str, str, str]]:
    tiles = []
    if test := metrics.get("test"):
        examples = f"on {counted(test['examples'], 'test example')}" if "examples" in test else "on the test examples"
        examples = examples if holds_out(metrics) else "of the examples that it was learned from"
        if entities := test.get("entities"):
            detail = f"precision {percent(entities['precision'])}, recall {percent(entities['recall'])}"
            detail += f"; strict IOB2 F1 {percent(entities['strict']['f1'])}" if "strict" in entities else ""
            tiles.append((percent(entities["f1"]), "entity F1", detail))
        if not program.layout.gives_label:
            tiles.append((percent(test["token_accuracy"]), "of tokens right", examples))
        noun = "labels" if program.layout.gives_label else "sequences"
        tiles.append((percent(test["sequence_accuracy"]), f"of {noun} right", examples))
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
    lengths = (metrics.get("test") or {}).get("by_length") or {}
    tokens, sequences = (
        [(int(length), float(part[key])) for length, part in lengths.items()]
        for key in ("token_accuracy", "sequence_accuracy")
    )
    series = {"labels": sequences} if program.layout.gives_label else {"tokens": tokens, "sequences": sequences}
    return line_chart(
        "Test accuracy by length" if holds_out(metrics) else "Accuracy by length", "tokens in the input", series
    )


def _curves(metrics: Metrics) -> list[Chart | None]:
    def by_stage(key: str) -> dict[str, Any]:
        series: dict[str, list[tuple[float, float]]] = {}
        for point in metrics.get("curve") or ():
            if point.get(key) is not None and point.get("seconds") is not None:
                series.setdefault(visible(point["stage"]), []).append((float(point["seconds"]), float(point[key])))
        return series

    return [
        line_chart("Best accuracy while learning", "seconds", by_stage("accuracy"), whole_x=False, stepped=True),
        line_chart("Loss while learning", "seconds", by_stage("loss"), percent=False, whole_x=False),
    ]


def _front(metrics: Metrics) -> Chart | None:
    front = metrics.get("front") or []
    measure = "operations" if len({entry["operations"] for entry in front}) == len(front) else "size"
    points = [(float(entry[measure]), float(entry["accuracy"])) for entry in front]
    picked = next((point for point, entry in zip(points, front) if entry.get("picked")), None)
    picked = picked if picked and all(map(math.isfinite, picked)) else None
    return line_chart("Accuracy against size", measure, {"validation tokens": points}, stepped=True, picked=picked)


def _accuracy(program: Program, metrics: Metrics) -> Table:
    parts = {split.capitalize(): scores for split, scores in scores_by_split(metrics).items()}
    parts["Test, before refinement"] = (metrics.get("before_refinement") or {}).get("test")
    parts |= {
        f"Baseline: {visible(name).replace('_', ' ')}": part for name, part in (metrics.get("baselines") or {}).items()
    }
    found = {name: part for name, part in parts.items() if part}
    columns = {"Tokens": "token_accuracy", "Sequences": "sequence_accuracy"}
    columns = {"Labels": "sequence_accuracy"} if program.layout.gives_label else columns
    tagged = any(part.get("entities") for part in found.values())
    rows = [
        [name, *(_percent(part.get(key)) for key in columns.values())]
        + [_percent((part.get("entities") or {}).get("f1"))] * tagged
        for name, part in found.items()
    ]
    return Table("Accuracy", ["", *columns, *["Entity F1"] * tagged], rows)


def _entity_types(metrics: Metrics) -> Table:
    types = ((metrics.get("test") or {}).get("entities") or {}).get("by_type") or {}
    rows = [
        [visible(name), *(percent(part[key]) for key in ("precision", "recall", "f1"))] for name, part in types.items()
    ]
    return Table("Test entities by type", ["", "Precision", "Recall", "F1"], rows)


def _confusion(metrics: Metrics) -> Table:
    confusion = (metrics.get("test") or {}).get("confusion") or {"labels": [], "counts": []}
    labels = [show(label) for label in confusion["labels"]]
    rows = [[label, *(f"{count:,}" for count in counts)] for label, counts in zip(labels, confusion["counts"])]
    return Table("Test labels given, by true label", ["True", *labels], rows if len(labels) <= _MOST_CONFUSED else [])
