"""`decompile`: query a network, find a program that behaves like it, test that program's variables, and write a run."""

import contextlib
import os
import sys
import tempfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import torch

from tprog.budget import Stage, Stopwatch
from tprog.cores import thread_count
from tprog.decompiler.circuits.prompts import are_prompts
from tprog.decompiler.circuits.study import CircuitStudy
from tprog.decompiler.mechanism.verdicts import OUT_OF_TIME, Mechanism, untested
from tprog.decompiler.networks.inputs import Inputs, read_inputs
from tprog.decompiler.networks.loading import Model, folder_of
from tprog.decompiler.networks.token_names import Tokens
from tprog.decompiler.saving import Saver
from tprog.decompiler.study import NetworkStudy, Request, Study
from tprog.errors import TprogError
from tprog.learning.result import Result, read_result, with_missing_files
from tprog.learning.settings import Settings
from tprog.program import Program
from tprog.progress import Monitor
from tprog.store.runs import PathLike
from tprog.store.workspace import open_workspace
from tprog.targets import Target, find_target
from tprog.training.devices import seeded, torch_threads
from tprog.training.switches import default_switches

_LEAST_SECONDS = 2  # of a time limit, that loading and compiling leave however long they take


def decompile(
    model: Model,
    inputs: Inputs | None = None,
    out: PathLike | None = None,
    *,
    program: Target | None = None,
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
        model: A Hugging Face model's name or folder, a folder from `compile` or `baseline`, or what those two return.
            Or a PyTorch module from ids to logits or a TransformerLens model, itself or as `FILE.py:NAME`.
        inputs: A data file, or its rows. For a language model they are `{"prompt": "..."}`, perhaps with `answer`,
            `wrong` and `corrupt`. Otherwise they are `{"input": [...], "scored": [...]}` or plain lists, as the model
            sees them: numbers are ids, and strings are names. tprog's own weights need none.
        out: The folder for the run. Without it, nothing is kept on disk.
        program: A hypothesis to test in place of a search: RASP, a `program.py`, or whatever else `run` takes.
        tokens: The names of the ids: a list, a mapping from names to ids, a file of either, or a tokenizer. By
            default those of the model's tokenizer, or else the ids.
        sets: An answer is every token with a logit above 0, joined by `|`, and not just the top one.
        time_limit: Seconds. Without it work is counted, so a seed repeats. That takes a few minutes at most for a
            model of GPT-2's size.
        mechanism: Whether to test the variables by interchange interventions.
        seed: Seeds the split of the inputs, the search, the made-up inputs and the interventions.
        overwrite: Replace the run in `out`. A run that was cut short goes beside it instead.
        monitor: Receives notes and progress.

    Returns:
        The run. `metrics["model"]` has the `agreement` on held-out inputs, the shortest `disagreements`, and a
        verdict for each of the `variables`. For prompts it has the `circuit` and its `faithfulness` too.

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
    settings = Settings(seed=seed)
    monitor.start(time_limit)
    if out is not None and (folder := folder_of(model)) is not None and folder.resolve() == Path(out).resolve():
        raise TprogError(f"{out} holds the model, which the run would replace. Choose another --out.")
    source = os.fspath(model) if isinstance(model, str | os.PathLike) else type(model).__name__
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()) if out is None else out)
        workspace = stack.enter_context(open_workspace(folder, model, overwrite=overwrite))
        threads = torch_threads(min(torch.get_num_threads(), thread_count(None)))
        with default_switches(), seeded(seed), threads, contextlib.redirect_stdout(sys.stderr):  # a model may print
            rows, hypothesis = (
                read_inputs(inputs),
                None if program is None else find_target(program),
            )
            kind = CircuitStudy if rows and are_prompts(rows) else NetworkStudy
            request = Request(model, rows, hypothesis, tokens, sets, settings, mechanism)
            study = _prepared(lambda: kind(request), time_limit, monitor)
            stack.enter_context(monitor.catching_ctrl_c())
            found = study.find_program(monitor)
            saver = Saver(study, source, seed, workspace, watch)
            chosen = (
                _examined(study, found, saver, monitor)
                if mechanism
                else untested(found, "It was run with --no-mechanism.")
            )
            is_cut = monitor.is_timed and (study.is_cut or any(each.reason == OUT_OF_TIME for each in chosen.findings))
            saver.save(chosen, monitor, finished=not (is_cut or monitor.interrupted.is_set()))
        if out is None:
            return replace(read_result(folder), folder=None)
        return with_missing_files(workspace.saved, monitor)


def _prepared(load: Callable[[], Study], time_limit: float | None, monitor: Monitor) -> Study:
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


def _examined(study: Study, program: Program, saver: Saver, monitor: Monitor) -> Mechanism:
    """The program is saved first, since this is the longest step, and one that an unusual model can fail in."""
    if monitor.expired():
        return untested(program, OUT_OF_TIME)
    watch, before = monitor.stopwatch(), untested(program, "The run was stopped before its variables were tested.")
    saver.save(before, replace(monitor, say=lambda _: None), finished=False)
    try:
        return study.examine(program, monitor.within(monitor.seconds_left() - watch.seconds))
    except Exception as error:
        reason = f"The test failed on this model, with {type(error).__name__}: {str(error).strip()[:200].rstrip('.')}."
        monitor.say(reason)
        return untested(program, reason)
