"""What is said and drawn of a language model's circuit, from the field `model` of a run's metrics."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from tprog.data.metrics import percent
from tprog.errors import counted
from tprog.view.charts import Chart, line_chart

Model = dict[str, Any]


@dataclass(frozen=True)
class CircuitView:
    layers: list[tuple[int, list[dict[str, Any]]]]  # the last first, each with its heads and any MLP that was patched
    colours: dict[str, int]  # by variable
    curve: Chart | None
    example: dict[str, Any]
    variables: list[dict[str, Any]]


def circuit_view(model: Model) -> CircuitView:
    layers = defaultdict(list)
    for head in model["circuit"]:
        layers[int(head["head"].partition(".")[0])].append(head)
    for part in model["components"]:
        if part["name"].startswith("MLP"):
            layers[int(part["name"].split()[1])].append(part | {"head": part["name"]})
    series = {
        name: [(row["heads"], row[key]) for row in model["faithfulness_by_size"]]
        for name, key in (("the strongest heads", "faithfulness"), ("random heads", "random"))
    }
    return CircuitView(
        sorted(layers.items(), reverse=True),
        {name: number for number, name in enumerate(model["example"]["variables"])},
        line_chart(
            "Faithfulness by the circuit's size, where 1 is the whole model",
            "heads that run as they are",
            series,
            percent=False,
        ),
        model["example"],
        model["variables"],
    )


def circuit_text(model: Model) -> str:
    if model["faithfulness"] is None:
        return "No circuit was found: time ran out, or the corrupt prompts do not lower the logit difference."
    unexplained = " ".join(head["head"] for head in model["circuit"] if not head["variable"]) or "none"
    return (
        f"A circuit of {counted(len(model['circuit']), 'head')} keeps {model['faithfulness']:.0%} of the logit "
        f"difference on held-out prompts. Its heads that no variable explains: {unexplained}."
    )


def prompts_text(model: Model) -> str:
    inputs = model["inputs"]
    return (
        f"The program agrees with the model on {percent(model['agreement'])} of "
        f"{counted(inputs['held_out'], 'held-out prompt')}, and on {model['agreement_on_all']:.0%} of all "
        f"{inputs['given']:,}, including any on which the model gives no expected token. On {inputs['made_up']:,} "
        f"prompts that were made up to tell programs apart, it agrees on {model['agreement_on_made_up']:.0%}."
    )
