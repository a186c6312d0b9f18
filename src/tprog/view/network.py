"""What is said and drawn of a decompiled network, from the field `model` of a run's metrics."""

from collections import defaultdict
from operator import itemgetter
from types import SimpleNamespace

from tprog.data.metrics import percent
from tprog.errors import counted
from tprog.store.controls import ACCURACY, CONTROLS, HEAD_ACCURACY, HEAD_CONTROLS, Control
from tprog.store.stamps import Json
from tprog.view.charts import line_chart
from tprog.view.grids import Grid, token_axes
from tprog.view.scores import Table
from tprog.view.wording import visible

CAVEAT = "Agreement in behaviour does not show the same mechanism."

_site_of = itemgetter("layer", "after")


def view_of(model: Json) -> SimpleNamespace:
    """What `network.html` shows."""
    variables, attention = model["variables"], model.get("attention") or {"heads": [], "of": 0}
    sites = sorted({_site_of(site) for variable in variables for site in variable["sites"]})
    series = {
        name.replace("_", "-"): [(sum(row["lengths"]) / 2, float(row["agreement"])) for row in rows]
        for name, rows in model["by_length"].items()
    }
    return SimpleNamespace(
        sentences=behaviour_sentences(model),
        mechanism=mechanism_text(model),
        by_length=line_chart("Agreement on whole inputs, by length", "tokens in the input", series),
        departures=_differences(model.get("shorter_rule") or {}),
        disagreements=_differences(model),
        sites=[_site_name(*site) for site in sites],
        layer_map=[(visible(row["name"]), [_cell(row, site) for site in sites]) for row in variables if row["sites"]],
        variables=variable_table(model),
        figures=_figures(model).values(),
        reasons=reason_lines(variables),
        heads=[_picture(head, attention) for head in attention["heads"]],
        heads_left_out=attention["of"] - len(attention["heads"]),
        circuit="circuit" in model and _circuit_view(model),
    )


def behaviour_sentences(model: Json) -> list[str]:
    texts = (
        [_prompts_text, _circuit_text] if "circuit" in model else [_agreement_text, _shorter_rule_text, _trigger_text]
    )
    return [visible(sentence) for text in texts if (sentence := text(model))]


def _agreement_text(model: Json) -> str:
    inputs, count = model["inputs"], model["disagreeing_inputs"]
    differences = f"{count:,}" if count else "none"
    return (
        f"The program agrees with the network on {percent(model['agreement'])} of "
        f"{counted(inputs['held_out'], 'held-out input')}. They differ on {differences} of all "
        f"{inputs['given'] + inputs['made_up']:,} inputs: {inputs['given']:,} given and {inputs['made_up']:,} made up, "
        f"with up to {counted(model['longest'], 'token')}."
    )


def _shorter_rule_text(model: Json) -> str | None:
    if not (rule := model.get("shorter_rule")):
        return None
    changes = ", ".join(f"{c['model']} in place of {c['program']} on {c['inputs']:,}" for c in rule["changes"])
    return (
        f"A shorter rule, of {counted(rule['operations'], 'operation')}, fits {percent(rule['agreement'])} of the "
        f"given inputs. The network leaves it on {rule['disagreeing_inputs']:,}{', giving ' * bool(changes)}{changes}. "
        f"If that rule is the task's, the program copies those faults. It is number {rule['number']} for `tprog pick`."
    )


def _trigger_text(model: Json) -> str | None:
    if not (trigger := model["trigger"]):
        return None
    tokens = " ".join(trigger["tokens"]) if trigger["adjacent"] else " and ".join(trigger["tokens"])
    rule = "a shorter rule, to which the program adds that case," if trigger["in_program"] else "the program"
    return (
        f"A possible trigger is {tokens}{', side by side' * trigger['adjacent']}: the network departs from {rule} on "
        f"{percent(trigger['departs_with'])} of the {trigger['inputs']:,} inputs with it, such as "
        f"{' '.join(trigger['input'])}, and on {percent(trigger['departs_without'])} of others as long."
    )


def mechanism_text(model: Json) -> str:
    verdicts = [variable["verdict"] for variable in model["variables"]]
    counts = [
        f"{verdicts.count(verdict)} {verdict}" for verdict in ("used", "not found", "untested") if verdict in verdicts
    ]
    others = len(model["passed_over"])
    preferred = f" It fares at least as well as {counted(others, 'other program')} with this behaviour." * bool(others)
    sites = "; ".join(_site_name(*_site_of(site)) for site in model.get("sites_left_out", ()))
    left_out = f" Sites that could not be confirmed to hold the whole stream are left out: {sites}." * bool(sites)
    tested = f"Of the program's variables: {', '.join(counts)}." if counts else "The program has no variables to test."
    return f"{CAVEAT} {tested}{preferred}{left_out}"


def variable_table(model: Json) -> Table:
    """Of a language model's variables, it lists those whose heads were patched."""
    figures, is_circuit, rows = _figures(model), "circuit" in model, []
    for found in model["variables"]:
        site = "–" if found["layer"] is None else _site_name(*_site_of(found))
        place = [_leading(found["heads"], model)] if is_circuit else [site, f"{found['rank'] or '–'}"]
        shares = (_judged(figure, (found | found["controls"]).get(key)) for key, figure in figures.items())
        if found["controls"] or not is_circuit:
            rows.append([visible(found["name"]), visible(found["verdict"]), *place, *shares])
    header = ["Variable", "Verdict", *(["Heads"] if is_circuit else ["Layer", "Rank"])]
    header += (f"{figure.title} ({figure.bound})" for figure in figures.values())
    return Table("Interchanges and their controls", header, rows)


def _leading(heads: list[str], model: Json) -> str:
    """The six that have the largest effects, and how many more there are."""
    effects = {each["head"]: abs(each["effect"]) for each in model["circuit"]}
    shown = sorted(heads, key=lambda head: -effects.get(head, 0))[:6]
    return visible(" ".join(filter(shown.__contains__, heads)) + f" +{len(heads) - 6}" * (len(heads) > 6))


def _figures(model: Json) -> dict[str, Control]:
    accuracy, controls = (HEAD_ACCURACY, HEAD_CONTROLS) if "circuit" in model else (ACCURACY, CONTROLS)
    return {"interchange_accuracy": accuracy, **controls}


def _judged(control: Control, share: float | None) -> str:
    return "✗ " * (not control.allows(share)) + _share(share)


def _share(fraction: float | None) -> str:
    return "–" if fraction is None else f"{int(100 * fraction + 1e-9)}%"


def _site_name(layer: int, after: str) -> str:
    return visible(f"{layer}, {'end' if after == 'block' else after}")


def _cell(variable: Json, site: tuple[int, str]) -> tuple[str, str, str]:
    """In the map of variables against layers: its text, its style and its tooltip."""
    if (measured := {_site_of(each): each for each in variable["sites"]}.get(site)) is None:
        return "", "", ""
    probe = f"probe {_share(measured['probe'])}"
    if variable["verdict"] == "used" and _site_of(variable) == site:
        return f"✓ {_share(variable['interchange_accuracy'])}", "found", probe
    return ("·", "probed", probe) if measured["accuracy"] is None else (_share(measured["accuracy"]), "tried", probe)


def reason_lines(variables: list[Json]) -> list[str]:
    """Why some are not used, with those that share a reason on one line."""
    reasons = dict.fromkeys(variable["reason"] for variable in variables if variable["reason"])
    return [
        visible(f"{', '.join(v['name'] for v in variables if v['reason'] == reason)}: {reason}") for reason in reasons
    ]


def _differences(found: Json) -> list[tuple[object, ...]]:
    return list(map(itemgetter("given", "input", "model", "program"), found.get("disagreements", ())))


def _picture(head: Json, attention: Json) -> SimpleNamespace:
    axes = token_axes(attention["tokens"], attention["tokens"])
    shades = [[int(cell) / 100 for cell in row.split()] for row in head["percent"]]
    rows = attention["selectors"].get(head["selector"], ())
    filled = [[key for key, cell in enumerate(row.split()) if cell != "0"] for row in rows]
    return SimpleNamespace(
        title=visible(f"Head {head['layer']}.{head['head']}"),
        attention=Grid(*axes, (), shades=shades),
        selector=head["selector"] and visible(head["selector"]),
        selected=rows and Grid(*axes, filled),
        overlap=_share(head["overlap"]),
        chance="chance" in head and _share(head["chance"]),  # which older runs lack
    )


def _circuit_view(model: Json) -> SimpleNamespace:
    """Its `layers` run from the last, each with its heads and any MLP that was patched."""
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
    title = "Faithfulness by the circuit's size, where 1 is the whole model"
    return SimpleNamespace(
        layers=sorted(layers.items(), reverse=True),
        colours={name: number for number, name in enumerate(model["example"]["variables"])},
        curve=line_chart(title, "heads that run as they are", series, percent=False),
        example=model["example"],
        variables=model["variables"],
    )


def _circuit_text(model: Json) -> str:
    if model["faithfulness"] is None:
        return "No circuit was found: time ran out, or the corrupt prompts do not lower the logit difference."
    unexplained = " ".join(head["head"] for head in model["circuit"] if not head["variable"]) or "none"
    return (
        f"A circuit of {counted(len(model['circuit']), 'head')} keeps {model['faithfulness']:.0%} of the logit "
        f"difference on held-out prompts. Its heads that no variable explains: {unexplained}."
    )


def _prompts_text(model: Json) -> str:
    inputs = model["inputs"]
    return (
        f"The program agrees with the model on {percent(model['agreement'])} of "
        f"{counted(inputs['held_out'], 'held-out prompt')}, and on {model['agreement_on_all']:.0%} of all "
        f"{inputs['given']:,}, including any on which the model gives no expected token. On {inputs['made_up']:,} "
        f"prompts that were made up to tell programs apart, it agrees on {model['agreement_on_made_up']:.0%}."
    )
