"""`decompile`: query a network, find a program that behaves like it, test that program's variables, and write a run."""

import contextlib
import importlib
import os
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from random import Random
from typing import Any

import torch

from tprog.budget import Stage, Stopwatch
from tprog.cores import thread_count
from tprog.data.examples import Dataset, Splits, vocabulary_of
from tprog.data.generation import for_generation
from tprog.data.readers.datasets import FEWEST_TO_SPLIT
from tprog.decompiler.behaviour.form import form_of
from tprog.decompiler.behaviour.framing import Framer
from tprog.decompiler.behaviour.hunt import Hunt, disagreements
from tprog.decompiler.behaviour.rules import RuleFinder
from tprog.decompiler.comparison import compare, why_it_differs
from tprog.decompiler.mechanism.choice import Mechanism, choose_by_mechanism
from tprog.decompiler.mechanism.variables import untested
from tprog.decompiler.networks.inputs import Inputs
from tprog.decompiler.networks.loading import Model, folder_of, load_network
from tprog.decompiler.networks.network import Case, Network, Query
from tprog.errors import TprogError, counted
from tprog.learning.outcome import Outcome, front_of
from tprog.learning.result import Result, check_and_write, with_missing_files
from tprog.learning.scoring import Scorer
from tprog.learning.settings import Settings
from tprog.learning.summary import summarise
from tprog.progress import Monitor
from tprog.store.runs import PathLike
from tprog.store.workspace import Workspace, open_workspace
from tprog.training.devices import seeded, torch_threads

_BEHAVIOUR_SECONDS, _MECHANISM_SECONDS = 32, 230  # without a time limit
_BEHAVIOUR_SHARE = 0.4  # of a time limit, when the mechanism follows
_QUERY_SHARE, _LAST_HUNT_SHARE, _OTHERWISE_SHARE = 0.25, 0.15, 0.15
_MOST_HUNT_SECONDS = 8
_FEWEST_INPUTS, _MOST_INPUTS, _FIRST_QUERIES = 10, 20_000, 100


def decompile(
    model: Model,
    inputs: Inputs | None = None,
    out: PathLike | None = None,
    *,
    tokens: PathLike | Sequence[str] | None = None,
    sets: bool = False,
    time_limit: float | None = None,
    mechanism: bool = True,
    seed: int = 0,
    overwrite: bool = False,
    monitor: Monitor | None = None,
) -> Result:
    """Find a program that behaves like a trained transformer, and test whether the network uses its variables.

    Args:
        model: A Hugging Face folder, a folder from `compile` or `baseline`, or what those two return. Or a PyTorch
            module from ids to logits or a TransformerLens model, itself or as `FILE.py:NAME`.
        inputs: A JSON Lines file of `{"input": [...], "scored": [...]}`, or such objects or plain lists. They are as
            the model sees them, and `scored` may be left out. tprog's own weights need none.
        out: The folder for the run. Without it, nothing is kept on disk.
        tokens: The names of the ids in order, or a file with one a line. By default the tokenizer's, or else the ids.
        sets: An answer is every token with a logit above 0, joined by `|`, and not just the top one.
        time_limit: Seconds for all but loading and saving. By default 32, and 230 more for the mechanism.
        mechanism: Whether to test the variables by interchange interventions.
        seed: Seeds the split of the inputs, the search, the hunt and the interventions.
        overwrite: Replace the run in `out`.
        monitor: Receives notes and progress.

    Returns:
        The run. `metrics["model"]` has the `agreement` on held-out inputs, the shortest `disagreements`, and a
        verdict for each of the `variables`.

    Raises:
        TprogError: If the model is unsupported or too large, or does not take the inputs, or `out` is taken.

    Example:
        >>> weights = tprog.compile(rasp.library.hist(), vocabulary="a b c", max_length=6)
        >>> result = tprog.decompile(weights, mechanism=False)
        >>> result("a b a"), result.metrics["model"]["agreement"]
        (['2', '1', '2'], 1.0)
    """
    started, monitor = Stopwatch(), replace(monitor) if monitor else Monitor()
    Settings(seed=seed)
    Monitor().start(time_limit)
    if out is not None and (folder := folder_of(model)) is not None and folder.resolve() == Path(out).resolve():
        raise TprogError(f"{out} holds the model, which the run would replace. Choose another --out.")
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()) if out is None else out)
        workspace = stack.enter_context(open_workspace(folder, overwrite=overwrite))
        network, queries = load_network(model, inputs, tokens, sets, seed)
        importlib.import_module("tprog.search.search")  # on first use this compiles, which must not take its time
        monitor.start(time_limit or _BEHAVIOUR_SECONDS + _MECHANISM_SECONDS * mechanism)
        seconds = _BEHAVIOUR_SECONDS if time_limit is None else time_limit * (_BEHAVIOUR_SHARE if mechanism else 1)
        source = os.fspath(model) if isinstance(model, str | os.PathLike) else type(model).__name__
        with seeded(seed), torch_threads(min(torch.get_num_threads(), thread_count(None))), monitor.catching_ctrl_c():
            finder, parts, notes = _find_rules(network, queries, seed, monitor.within(seconds))
            chosen = _choose(finder, network, mechanism, seed, monitor)
            if monitor.interrupted.is_set() and workspace.is_taken:
                monitor.say(f"Stopped. The earlier run in {folder} stays.")
                raise KeyboardInterrupt
            splits = replace(_splits(network, parts), source=source, notes=tuple(notes))
            _save(chosen, finder, parts[2], splits, workspace, monitor, started)
            result = with_missing_files(folder, monitor)
    return replace(result, folder=None) if out is None else result


def _find_rules(
    network: Network, queries: Sequence[Query], seed: int, monitor: Monitor
) -> tuple[RuleFinder, list[list[Case]], list[str]]:
    """Also returns the training, validation and test cases, and notes on those."""
    seconds, random = monitor.seconds_left(), Random(seed)
    cases = _asked(
        network, random.sample(queries, min(len(queries), _MOST_INPUTS)), monitor.within(_QUERY_SHARE * seconds)
    )
    if len(cases) < _FEWEST_INPUTS:
        raise TprogError(
            f"The model answers {counted(len(cases), 'distinct input')}, and it takes {_FEWEST_INPUTS} to learn a rule "
            "and hold some out. Give more with --inputs; a few thousand serve best."
        )
    share = len(cases) // 5 if len(cases) >= FEWEST_TO_SPLIT else max(2, len(cases) // 10)
    parts = [cases[2 * share :], cases[:share], cases[share : 2 * share]]
    notes = [
        f"The model answered {len(cases):,} of {counted(len(queries), 'distinct input')}, and {share:,} were held out."
    ]
    if len({token for case in cases for token in case.answer}) < 2:
        notes.append("It always gives the same answer, so agreement says little. Check the inputs and what is scored.")
    for note in notes:
        monitor.say(note)
    framer = Framer(network, form_of(cases, network), cases, monitor, thread_count(None))
    finder = RuleFinder(framer, Hunt(framer, parts[0], cases, random), parts[1], seed)
    hunting = min(_MOST_HUNT_SECONDS, _LAST_HUNT_SHARE * seconds)
    program = finder.run(monitor.within(monitor.seconds_left() - hunting))
    finder.hunt.run(program, replace(monitor, deadline=monitor.clock() + hunting * 1e9))
    return finder, parts, notes


def _asked(network: Network, queries: Sequence[Query], monitor: Monitor) -> list[Case]:
    """As many as there is time for."""
    cases, done = network.answer(queries[:_FIRST_QUERIES]), _FIRST_QUERIES
    with monitor.enforced():
        while done < len(queries):
            cases += network.answer(queries[done : (done := done + min(done, 2000))])
    return cases


def _choose(finder: RuleFinder, network: Network, examines: bool, seed: int, monitor: Monitor) -> Mechanism:
    program, hunt = finder.best(), finder.hunt
    if not examines or monitor.expired():
        return Mechanism(program, untested(program, "Time ran out." if examines else "It was run with --no-mechanism."))
    finder.search_otherwise(program, monitor.within(_OTHERWISE_SHARE * monitor.seconds_left()))
    unlike = set(disagreements(program, hunt.explored))  # probably unlike what the network was trained on
    cases = [*hunt.given, *finder.validation, *(case for case in hunt.explored if case not in unlike)]
    return choose_by_mechanism(finder.alike(finder.best()), network, cases, seed, monitor)


def _splits(network: Network, parts: Sequence[Sequence[Case]]) -> Splits:
    train, validation, test = (tuple(case.example for case in part) for part in parts)
    inputs = [example.tokens for example in (*train, *validation, *test)]
    vocabulary = vocabulary_of(token for tokens in inputs for token in tokens)
    splits = Splits(Dataset(train, validation, network.layout, vocabulary, max(map(len, inputs))), test)
    return for_generation(splits) if network.layout.generates else splits


def _save(
    chosen: Mechanism,
    finder: RuleFinder,
    test: Sequence[Case],
    splits: Splits,
    workspace: Workspace,
    monitor: Monitor,
    started: Stopwatch,
) -> None:
    model = compare(chosen, finder, test)
    outcome = Outcome("search", chosen.program, doubt=why_it_differs(model), finished=not monitor.interrupted.is_set())
    metrics: dict[str, Any] = {"source": splits.source, "seed": finder.seed}
    metrics |= summarise(outcome, Scorer(splits), monitor.until(Stage.SCORING))
    front = front_of(replace(outcome, accuracies=finder.accuracies()), metrics["validation"]["token_accuracy"])
    metrics |= {
        "why_not_exact": outcome.doubt or metrics["why_not_exact"],
        "model": model,
        "front": list(front.values()),
    }
    metrics |= {"seconds": round(started.seconds, 2), "notes": list(splits.notes)}
    with workspace.publishing() as draft:
        check_and_write(draft, outcome, metrics, splits.test, list(front), monitor.until(Stage.CHECKING))
    workspace.clear_checkpoint()
