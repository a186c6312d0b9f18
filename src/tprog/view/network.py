"""What is said and drawn of a decompiled network, from the field `model` of a run's metrics."""

from dataclasses import dataclass

from tprog.data.metrics import percent
from tprog.errors import counted
from tprog.store.controls import ACCURACY, CONTROLS, Control
from tprog.store.head_controls import HEAD_ACCURACY, HEAD_CONTROLS
from tprog.view.charts import Chart, line_chart
from tprog.view.grids import Axis, Grid
from tprog.view.heads import CircuitView, Model, circuit_text, circuit_view, prompts_text
from tprog.view.scores import Table
from tprog.view.wording import show, visible

CAVEAT = "Agreement in behaviour does not show the same mechanism."

Marked = list[tuple[str, bool]]  # an answer's tokens, and whether each differs from the other answer's
Difference = tuple[bool, list[str], Marked, Marked]  # whether the input was given, its tokens, and the two answers


@dataclass(frozen=True)
class MapCell:
    text: str
    style: str  # "found", "tried", "probed" or ""
    title: str = ""


@dataclass(frozen=True)
class HeadPicture:
    title: str
    attention: Grid
    selector: str | None
    selected: Grid | None
    overlap: str
    chance: str | None  # which older runs lack


@dataclass(frozen=True)
class NetworkView:
    sentences: list[str]
    mechanism: str
    by_length: Chart | None
    departures: list[Difference]  # from a shorter rule
    disagreements: list[Difference]
    sites: list[str]
    layer_map: list[tuple[str, list[MapCell]]]
    variables: Table
    figures: list[Control]
    reasons: list[str]
    heads: list[HeadPicture]
    heads_left_out: int
    circuit: CircuitView | None


def view_of(model: Model) -> NetworkView:
    variables, attention = model["variables"], model.get("attention") or {"heads": [], "of": 0}
    sites = sorted({(site["layer"], site["after"]) for variable in variables for site in variable["sites"]})
    series = {
        name.replace("_", "-"): [(sum(row["lengths"]) / 2, float(row["agreement"])) for row in rows]
        for name, rows in model["by_length"].items()
    }
    return NetworkView(
        behaviour_sentences(model),
        mechanism_text(model),
        line_chart("Agreement on whole inputs, by length", "tokens in the input", series),
        list(map(_difference, (model.get("shorter_rule") or {}).get("disagreements", ()))),
        list(map(_difference, model["disagreements"])),
        [_site_name(*site) for site in sites],
        [(visible(row["name"]), [_cell(row, *site) for site in sites]) for row in variables if row["sites"]],
        variable_table(model),
        list(_figures(model).values()),
        reason_lines(variables),
        [_picture(head, attention) for head in attention["heads"]],
        attention["of"] - len(attention["heads"]),
        circuit_view(model) if "circuit" in model else None,
    )


def behaviour_sentences(model: Model) -> list[str]:
    texts = [prompts_text, circuit_text] if "circuit" in model else [_agreement_text, _shorter_rule_text, _trigger_text]
    return [visible(sentence) for text in texts if (sentence := text(model))]


def _agreement_text(model: Model) -> str:
    inputs, count = model["inputs"], model["disagreeing_inputs"]
    differences = f"They differ on {count:,}" if count else "They differ on none"
    return (
        f"The program agrees with the network on {percent(model['agreement'])} of "
        f"{counted(inputs['held_out'], 'held-out input')}. {differences} of all "
        f"{inputs['given'] + inputs['made_up']:,} inputs: {inputs['given']:,} given and {inputs['made_up']:,} made up, "
        f"with up to {counted(model['longest'], 'token')}."
    )


def _shorter_rule_text(model: Model) -> str | None:
    if not (rule := model.get("shorter_rule")):
        return None
    changes = ", ".join(f"{c['model']} in place of {c['program']} on {c['inputs']:,}" for c in rule["changes"])
    return (
        f"A shorter rule, of {counted(rule['operations'], 'operation')}, fits {percent(rule['agreement'])} of the "
        f"given inputs. The network leaves it on {rule['disagreeing_inputs']:,}{', giving ' * bool(changes)}{changes}. "
        f"If that rule is the task's, the program copies those faults. It is number {rule['number']} for `tprog pick`."
    )


def _trigger_text(model: Model) -> str | None:
    if not (trigger := model["trigger"]):
        return None
    tokens = " ".join(trigger["tokens"]) if trigger["adjacent"] else " and ".join(trigger["tokens"])
    rule = "a shorter rule, to which the program adds that case," if trigger["in_program"] else "the program"
    return (
        f"A possible trigger is {tokens}{', side by side' * trigger['adjacent']}: the network departs from {rule} on "
        f"{percent(trigger['departs_with'])} of the {trigger['inputs']:,} inputs with it, such as "
        f"{' '.join(trigger['input'])}, and on {percent(trigger['departs_without'])} of others as long."
    )


def mechanism_text(model: Model) -> str:
    verdicts = [variable["verdict"] for variable in model["variables"]]
    counts = [
        f"{verdicts.count(verdict)} {verdict}" for verdict in ("used", "not found", "untested") if verdict in verdicts
    ]
    others = len(model["passed_over"])
    preferred = f" It fares at least as well as {counted(others, 'other program')} with this behaviour." * bool(others)
    sites = "; ".join(_site_name(site["layer"], site["after"]) for site in model.get("sites_left_out", ()))
    left_out = f" Sites that could not be confirmed to hold the whole stream are left out: {sites}." * bool(sites)
    tested = f"Of the program's variables: {', '.join(counts)}." if counts else "The program has no variables to test."
    return f"{CAVEAT} {tested}{preferred}{left_out}"


def variable_table(model: Model) -> Table:
    """Of a language model's variables, it lists those whose heads were patched."""
    figures, is_circuit, rows = _figures(model), "circuit" in model, []
    for found in model["variables"]:
        site = "–" if found["layer"] is None else _site_name(found["layer"], found["after"])
        place = [" ".join(found["heads"])] if is_circuit else [site, f"{found['rank'] or '–'}"]
        shares = (_judged(figure, (found | found["controls"]).get(key)) for key, figure in figures.items())
        rows += [[visible(found["name"]), visible(found["verdict"]), *place, *shares]] * (
            bool(found["controls"]) >= is_circuit
        )
    header = ["Variable", "Verdict", *(["Heads"] if is_circuit else ["Layer", "Rank"])]
    header += (f"{figure.title} ({figure.bound})" for figure in figures.values())
    return Table("Interchanges and their controls", header, rows)


def _figures(model: Model) -> dict[str, Control]:
    accuracy, controls = (HEAD_ACCURACY, HEAD_CONTROLS) if "circuit" in model else (ACCURACY, CONTROLS)
    return {"interchange_accuracy": accuracy, **controls}


def _judged(control: Control, share: float | None) -> str:
    return "✗ " * (not control.allows(share)) + _share(share)


def _share(fraction: float | None) -> str:
    return "–" if fraction is None else f"{int(100 * fraction + 1e-9)}%"


def _site_name(layer: int, after: str) -> str:
    return visible(f"{layer}, {'end' if after == 'block' else after}")


def _cell(variable: Model, layer: int, after: str) -> MapCell:
    site = next((site for site in variable["sites"] if (site["layer"], site["after"]) == (layer, after)), None)
    if site is None:
        return MapCell("", "")
    probe = f"probe {_share(site['probe'])}"
    if variable["verdict"] == "used" and (variable["layer"], variable["after"]) == (layer, after):
        return MapCell(f"✓ {_share(variable['interchange_accuracy'])}", "found", probe)
    return (
        MapCell("·", "probed", probe) if site["accuracy"] is None else MapCell(_share(site["accuracy"]), "tried", probe)
    )


def reason_lines(variables: list[Model]) -> list[str]:
    """Why some are not used, with those that share a reason on one line."""
    reasons = dict.fromkeys(variable["reason"] for variable in variables if variable["reason"])
    return [
        visible(f"{', '.join(v['name'] for v in variables if v['reason'] == reason)}: {reason}") for reason in reasons
    ]


def _difference(case: Model) -> Difference:
    network, program = case["model"], case["program"]
    return case["given"], case["input"], _marked(network, program), _marked(program, network)


def _marked(tokens: list[str], others: list[str]) -> Marked:
    return [(token, [token] != others[at : at + 1]) for at, token in enumerate(tokens)]


def _picture(head: Model, attention: Model) -> HeadPicture:
    queries, keys = (Axis(role, list(map(show, attention["tokens"])), numbered=False) for role in ("query", "key"))
    shades = [[int(cell) / 100 for cell in row.split()] for row in head["percent"]]
    rows = attention["selectors"].get(head["selector"], ())
    filled = [[key for key, cell in enumerate(row.split()) if cell != "0"] for row in rows]
    return HeadPicture(
        visible(f"Head {head['layer']}.{head['head']}"),
        Grid(queries, keys, (), shades=shades),
        head["selector"] and visible(head["selector"]),
        Grid(queries, keys, filled) if rows else None,
        _share(head["overlap"]),
        _share(head["chance"]) if "chance" in head else None,
    )
