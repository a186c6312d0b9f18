"""`grown`: the programs that the search builds on a trained one's variables."""

from collections.abc import Iterator
from dataclasses import replace

from tprog.data.examples import Dataset
from tprog.program import Program, Readout, Votes
from tprog.progress import Monitor
from tprog.pruning.elimination import eliminate
from tprog.pruning.results import smaller_programs
from tprog.search.driver import search
from tprog.search.settings import SearchSettings
from tprog.search.solvers.fitting.solver import FittingSolver

_EXAMPLES_A_SECOND, _FEWEST_SECONDS, _MOST_SECONDS = 400, 1, 20
_SEARCH_SHARE = 0.7  # of a time limit
_SETTINGS = SearchSettings(most_edits=50)  # a trained program is seldom one edit from a rule


def grown(start: Program, dataset: Dataset, monitor: Monitor, seed: int) -> Iterator[Program]:
    """Unless one fits, the variables of the best also join the readout, which is then pruned again."""
    seconds = min(max(len(dataset.train) / _EXAMPLES_A_SECOND, _FEWEST_SECONDS), _MOST_SECONDS)
    renamed = replace(monitor, report=lambda update: monitor.report(replace(update, stage="refining")))
    budget = renamed.share(_SEARCH_SHARE).within(seconds)
    # A mark after the input would lengthen every program.
    guess = replace(start, layout=replace(start.layout, end_marker=start.layout.generates))
    found = search(dataset, budget, seed=seed, threads=1, settings=_SETTINGS, solvers=[FittingSolver], guess=guess)
    yield from found.front
    trained = {operation.name for operation in start.operations}
    added = [operation for operation in found.best.operations if operation.name not in trained]
    if added and not found.fits and isinstance(start.output, Readout):
        readout = replace(start.output, terms=(*start.output.terms, *(Votes(each.name, ()) for each in added)))
        joined = replace(start, operations=(*start.operations, *added), output=readout)
        yield from smaller_programs(eliminate(joined, dataset, seed))
