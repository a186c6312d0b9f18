"""`decompile`: query a network, find a program that behaves like it, test that program's variables, and write a run."""

import contextlib
import os
import tempfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from random import Random

import torch

from tprog.budget import Stage, Stopwatch
from tprog.cores import thread_count
from tprog.decompiler.behaviour.asking import Answers, ask
from tprog.decompiler.behaviour.form import form_of
from tprog.decompiler.behaviour.framing import Framer
from tprog.decompiler.behaviour.hunt import Hunt, disagreements
from tprog.decompiler.behaviour.rules import RuleFinder
from tprog.decompiler.mechanism.choice import Mechanism, choose_by_mechanism
from tprog.decompiler.mechanism.variables import untested
from tprog.decompiler.networks.inputs import Inputs
from tprog.decompiler.networks.loading import Model, folder_of, load_network
from tprog.decompiler.networks.network import Network, Query
from tprog.decompiler.networks.token_names import Tokens
from tprog.decompiler.saving import Saver
from tprog.errors import TprogError
from tprog.learning.result import Result, read_result, with_missing_files
from tprog.learning.settings import Settings
from tprog.progress import Monitor
from tprog.store.runs import PathLike
from tprog.store.workspace import open_workspace
from tprog.training.devices import seeded, torch_threads
from tprog.training.switches import default_switches

_BEHAVIOUR_SECONDS, _MECHANISM_SECONDS = 32, 230  # of counted work, without a time limit
_BEHAVIOUR_SHARE = 0.4  # of a time limit, when the mechanism follows
_LEAST_SECONDS = 2  # of a time limit, that loading and compiling leave however long they take
_LAST_HUNT_SHARE, _MOST_HUNT_SECONDS, _OTHERWISE_SHARE = 0.15, 8, 0.15
_OUT_OF_TIME = "Time ran out"

Loaded = tuple[Network, list[Query]]


def decompile(
    model: Model,
    inputs: Inputs | None = None,
    out: PathLike | None = None,
    *,
    tokens: Tokens | None = None,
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
            the model sees them: numbers are ids, and strings are names. `scored` may be left out, and what an
            `attention_mask` hides is taken out. tprog's own weights need none.
        out: The folder for the run. Without it, nothing is kept on disk.
        tokens: The names of the ids: a list, a mapping from names to ids, or a file of either. By default those of
            the folder's tokenizer, or else the ids.
        sets: An answer is every token with a logit above 0, joined by `|`, and not just the top one.
        time_limit: Seconds. Without it work is counted, so a seed repeats: about 32 seconds' worth on a laptop, and up
            to 230 more for the mechanism.
        mechanism: Whether to test the variables by interchange interventions.
        seed: Seeds the split of the inputs, the search, the hunt and the interventions.
        overwrite: Replace the run in `out`. A run that was cut short goes beside it instead.
        monitor: Receives notes and progress.

    Returns:
        The run. `metrics["model"]` has the `agreement` on held-out inputs, the shortest `disagreements`, and a
        verdict for each of the `variables`.

    Raises:
        TprogError: If the model is unsupported or too large, does not take the inputs or is too slow for the time
            limit, or `out` is taken.

    Example:
        >>> weights = tprog.compile(rasp.library.hist(), vocabulary="a b c", max_length=6)
        >>> result = tprog.decompile(weights, mechanism=False)
        >>> result("a b a"), result.metrics["model"]["agreement"]
        (['2', '1', '2'], 1.0)
    """
    watch, monitor = Stopwatch(), replace(monitor) if monitor else Monitor()
    Settings(seed=seed)
    monitor.start(time_limit)
    if out is not None and (folder := folder_of(model)) is not None and folder.resolve() == Path(out).resolve():
        raise TprogError(f"{out} holds the model, which the run would replace. Choose another --out.")
    source = os.fspath(model) if isinstance(model, str | os.PathLike) else type(model).__name__
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()) if out is None else out)
        workspace = stack.enter_context(open_workspace(folder, model, overwrite=overwrite))
        threads = torch_threads(min(torch.get_num_threads(), thread_count(None)))
        with default_switches(), seeded(seed), threads:
            network, queries = _prepared(lambda: load_network(model, inputs, tokens, sets, seed), time_limit, monitor)
            stack.enter_context(monitor.catching_ctrl_c())
            seconds = _BEHAVIOUR_SECONDS if time_limit is None else time_limit * (_BEHAVIOUR_SHARE if mechanism else 1)
            answers = ask(network, queries, seed, seconds, monitor)
            finder = _find_rules(network, answers, seed, monitor.within(answers.seconds_left))
            saver = Saver(finder, answers, source, workspace, watch)
            is_cut = monitor.is_timed and (answers.are_few or not finder.framer.has_finished)
            if mechanism:
                chosen = _examined(finder, saver, monitor)
                is_cut |= monitor.is_timed and any(_OUT_OF_TIME in (found.reason or "") for found in chosen.findings)
            else:
                chosen = _untested(finder, "It was run with --no-mechanism.")
            saver.save(chosen, monitor, finished=not (is_cut or monitor.interrupted.is_set()))
        if out is None:
            return replace(read_result(folder), folder=None)
        return with_missing_files(workspace.saved, monitor)


def _prepared(load: Callable[[], Loaded], time_limit: float | None, monitor: Monitor) -> Loaded:
    """What `load` gives, once the search is compiled too. The time limit pays only for what would break its promise."""
    from tprog.search.compilation import compile_kernels

    loaded = None
    with monitor.preparing():
        with monitor.until(Stage.REPORTING).enforced():
            loaded = load()
        if loaded is None:
            raise TprogError("Loading the model and trying a few inputs took the whole time limit. Raise --time-limit.")
        seconds = max(_LEAST_SECONDS, monitor.until(Stage.LEARNING).seconds_left())
        if not compile_kernels(replace(monitor, deadline=monitor.clock() + seconds * 1e9), thread_count(None)):
            raise TprogError(
                "Compiling the search for this machine took the whole time limit. What was compiled is kept, so repeat "
                "the command, or raise --time-limit."
            )
    if time_limit and monitor.seconds_left() < (least := min(time_limit, _LEAST_SECONDS)):
        monitor.start(least)
    return loaded


def _find_rules(network: Network, answers: Answers, seed: int, monitor: Monitor) -> RuleFinder:
    cases, hunting = answers.cases, min(_MOST_HUNT_SECONDS, _LAST_HUNT_SHARE * monitor.seconds_left())
    framer = Framer(network, form_of(cases, network), cases, monitor, thread_count(None))
    finder = RuleFinder(framer, Hunt(framer, answers.train, cases, Random(seed)), answers.validation, seed)
    program = finder.run(monitor.within(monitor.seconds_left() - hunting))
    finder.hunt.run(program, replace(monitor, deadline=monitor.clock() + hunting * 1e9))
    return finder


def _untested(finder: RuleFinder, reason: str) -> Mechanism:
    return Mechanism(program := finder.best(), untested(program, reason))


def _examined(finder: RuleFinder, saver: Saver, monitor: Monitor) -> Mechanism:
    """The program is saved first, since this is the longest step, and one that an unusual model can fail in."""
    if monitor.expired():
        return _untested(finder, f"{_OUT_OF_TIME}.")
    watch, hunt = monitor.stopwatch(), finder.hunt
    before = _untested(finder, "The run was stopped before its variables were tested.")
    saver.save(before, replace(monitor, say=lambda _: None), finished=False)
    monitor = monitor.within(monitor.seconds_left() - watch.seconds if monitor.is_timed else _MECHANISM_SECONDS)
    try:
        finder.search_otherwise(before.program, monitor.share(_OTHERWISE_SHARE))
        unlike = set(disagreements(before.program, hunt.explored))  # probably unlike what the network was trained on
        cases = [*hunt.given, *finder.validation, *(case for case in hunt.explored if case not in unlike)]
        return choose_by_mechanism(finder.alike(finder.best()), hunt.network, cases, finder.seed, monitor)
    except Exception as error:
        reason = f"The test failed on this model, with {type(error).__name__}: {str(error).strip()[:200].rstrip('.')}."
        monitor.say(reason)
        return _untested(finder, reason)
