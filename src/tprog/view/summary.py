"""What a report says of a run's results, read from its metrics. A run may lack any of them, or all."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from operator import itemgetter
from types import SimpleNamespace

from tprog.data.metrics import percent
from tprog.errors import counted
from tprog.program import Head, Program
from tprog.store.runs import UNREFINED_FORM
from tprog.view.charts import Points, line_chart
from tprog.view.scores import (
    SPLIT_WORDS,
    Metrics,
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
_LISTED_OUTPUTS = re.compile(
    r"( output tokens?| labels?) \(.*\)\.$"
)  # in a note on the data, which a report that is shared must not list


def summarize(program: Program, metrics: Metrics) -> SimpleNamespace:
    """What the top and the last section of `report.html` show."""
    exact, reason, training = map(metrics.get, ("exact", "why_not_exact", "training"))
    charts = [_by_length(program, metrics), *_curves(metrics), _front(metrics)]
    split, scores = headline(metrics)
    tables = [accuracy_table("", run_scores(metrics), program.layout.gives_label)]
    tables += [replace(table, title=f"{table.title} ({split})") for table in detail_tables(scores)]
    mistakes, disagreeing = metrics.get("mistakes", []), metrics.get("disagreeing", [])[:_MOST_DISAGREEING]
    return SimpleNamespace(
        verdict=exact is not None and (("right", "✓ Exact") if exact else ("neutral", "Not exact")),
        facts=list(_facts(program, metrics)),
        tiles=list(_tiles(program, metrics)),
        notes=[visible(_LISTED_OUTPUTS.sub(r"\1.", str(note))) for note in metrics.get("notes") or ()],
        charts=list(filter(None, charts)),
        tables=[table for table in tables if table.rows],
        mistakes=[[[row["split"]], row["input"], row["wanted"], row["program"]] for row in mistakes],
        disagreeing=[[*map(list, itemgetter("input", "output", "predicted")(row))] for row in disagreeing],
        rivals=[[rival["input"], *rival["outputs"]] for rival in metrics.get("rivals", ())],
        why_not_exact=visible(reason) if reason and reason not in program.description else "",
        restarts=training and "exact" in training and _restarts_text(training),
    )


def _facts(program: Program, metrics: Metrics) -> Iterator[str]:
    if method := metrics.get("method"):
        seed = "" if metrics.get("seed") is None else f", seed {metrics['seed']}"
        yield visible(f"{_METHODS.get(method, method)}{seed}")
    limit = program.max_length
    yield "Takes inputs of any length" if limit is None else f"Takes up to {counted(limit, 'token')}"
    if not program.reads_language:
        yield f"Takes {program.takes}"
    if checked := program.checked:
        yield "Edited since it was learned" if checked.edited else f"Checked on {checked.lengths}"
    if program.layout.causal:
        yield "Generates a token at a time" if program.layout.generates else "Causal"
    if verified := metrics.get("verified"):
        inputs = "all " * bool(verified["exhaustive"]) + counted(verified["inputs"], "input")
        yield visible(f"Its forms agree on {inputs}: {_forms_text(verified['forms'])}")


def _forms_text(forms: list[str]) -> str:
    """After refinement the trained model agrees only with the unrefined program."""
    if UNREFINED_FORM not in forms:
        return ", ".join(forms)
    own = ", ".join(form for form in forms if form not in (UNREFINED_FORM, "trained model"))
    return f"{own}; and, apart from those, the trained model with its program before refinement"


def _tiles(program: Program, metrics: Metrics) -> Iterator[tuple[str, str, str]]:
    """Each is a figure, its name, and a detail."""
    split, scores = headline(metrics)
    if scores:
        examples = "on " + counted(scores["examples"], f"{SPLIT_WORDS[split]} example")
        if entities := scores.get("entities"):
            detail = f"precision {percent(entities['precision'])}, recall {percent(entities['recall'])}"
            detail += f"; strict IOB2 F1 {percent(entities['strict']['f1'])}" if "strict" in entities else ""
            yield percent(entities["f1"]), "entity F1", detail
        if not program.layout.gives_label:
            yield percent(tokens_right(scores)), "of tokens right", examples
        noun = "labels" if program.layout.gives_label else "sequences"
        yield percent(scores["sequence_accuracy"]), f"of {noun} right", examples
    operations = len(program.operations)
    heads = sum(isinstance(operation, Head) for operation in program.operations)
    layers = f"{counted(heads, 'head')}, {depth_text(program)}"
    yield f"{operations:,}", "operation" if operations == 1 else "operations", layers
    if (seconds := metrics.get("seconds")) is not None:
        time = f"{seconds:.{1 if seconds < 10 else 0}f} s" if seconds < 120 else f"{seconds / 60:.1f} min"
        given = (metrics.get("train") or {}).get("examples")
        yield time, "to learn", f"from {counted(given, 'example')}" if given else ""


def _by_length(program: Program, metrics: Metrics) -> SimpleNamespace | None:
    split, scores = headline(metrics)
    lengths = scores.get("by_length") or {}
    tokens = [(int(length), tokens_right(part)) for length, part in lengths.items()]
    sequences = [(int(length), float(part["sequence_accuracy"])) for length, part in lengths.items()]
    series = {"labels": sequences} if program.layout.gives_label else {"tokens": tokens, "sequences": sequences}
    return line_chart(f"{SPLIT_WORDS[split].capitalize()} accuracy by length", "tokens in the input", series)


def _curves(metrics: Metrics) -> list[SimpleNamespace | None]:
    def by_stage(key: str) -> dict[str, Points]:
        series = defaultdict(list)
        for point in metrics.get("curve") or ():
            if point.get(key) is not None and point.get("seconds") is not None:
                series[visible(point["stage"])].append((float(point["seconds"]), float(point[key])))
        return dict(series)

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


def _front(metrics: Metrics) -> SimpleNamespace | None:
    front = metrics.get("front") or []
    measure = "operations" if len({entry["operations"] for entry in front}) == len(front) else "size"
    points = [(float(entry[measure]), float(entry["accuracy"])) for entry in front]
    picked = next((point for point, entry in zip(points, front) if entry.get("picked")), None)
    picked = picked if picked and all(map(math.isfinite, picked)) else None
    series = {"on validation examples" if metrics.get("validation", True) else "on training examples": points}
    return line_chart(f"Accuracy against size{_blanks_note(metrics)}", measure, series, stepped=True, picked=picked)


def _blanks_note(metrics: Metrics) -> str:
    return ", with blanks" * counts_blanks(headline(metrics)[1])


def _restarts_text(training: Metrics) -> str:
    """How many of the short recipe's models were exact, and how many algorithms are among them."""
    exact, algorithms = training["exact"], training["algorithms"]
    trained = f"Training restarts many small models side by side. {exact:,} of {counted(training['models'], 'model')}"
    text = f"{trained} {'was' if exact == 1 else 'were'} exact."
    if (examined := sum(algorithm["models"] for algorithm in algorithms)) < 2:
        return text
    which = "They" if examined == exact else f"The {examined} of them that were simplified"
    return f"{text} {which} are {counted(len(algorithms), 'different program') if algorithms[1:] else 'one program'}."
