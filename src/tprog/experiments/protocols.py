"""The published experiments. Each has one grid in `sweeps/`, a template that a recipe's `Protocol` fills in."""

from dataclasses import asdict, dataclass
from pathlib import Path

from tprog.errors import TprogError
from tprog.experiments.sweep_file import SweepFile, check_choice, parse_sweep
from tprog.gradient.recipes import Recipe
from tprog.store.runs import PathLike

EXPERIMENTS = ("table-1", "ablation-1", "ablation-2", "ablation-3", "language")


@dataclass(frozen=True)
class Protocol:
    """How a recipe runs the experiments. One that is not in `PROTOCOLS` trains once at each shape."""

    seeds: int = 1
    compares: bool = False  # also runs refinement, search and a standard transformer
    doubles: bool = False  # the heads and MLPs in ablations 1 and 2, as the reproduction did
    tries_every_shape: bool = False  # of the paper's grid in its table, and not only the one that won
    has_language: bool = False


PROTOCOLS = {
    "default": Protocol(seeds=3, compares=True, has_language=True),
    "short": Protocol(seeds=3),
    "thorough": Protocol(doubles=True),
    "paper": Protocol(seeds=5, doubles=True, tries_every_shape=True, has_language=True),
}


def experiment_text(experiment: str, recipe: str) -> str:
    """The sweep file of a published experiment."""
    import jinja2

    check_choice("experiment", experiment, EXPERIMENTS)
    Recipe.named(recipe)
    protocol = PROTOCOLS.get(recipe, Protocol())
    if experiment == "language" and not protocol.has_language:
        able = " or ".join(name for name, other in PROTOCOLS.items() if other.has_language)
        raise TprogError(f"{experiment} cannot be run by the {recipe} recipe. Use --recipe {able}.")
    grids = jinja2.Environment(
        loader=jinja2.PackageLoader("tprog.experiments", "sweeps"),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    grids.globals |= asdict(protocol) | {"recipe": recipe, "seeds": list(range(protocol.seeds))}
    return grids.get_template(f"{experiment}.toml.jinja").render()


def experiment_file(experiment: str, recipe: str, data: PathLike | None) -> SweepFile:
    text = experiment_text(experiment, recipe)
    if experiment == "language" and data is None:
        raise TprogError(
            "The language experiment needs --data, a folder that holds conll2003, trec, mr and subj. "
            "--show lists their files, and --source runs only some."
        )
    if experiment != "language" and data is not None:
        raise TprogError(f"{experiment} draws its own examples. Leave out --data.")
    return parse_sweep(text, experiment, Path(data or ".").expanduser())
