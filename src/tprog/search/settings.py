"""`SearchSettings`: how much a search does, and when it stops. A *cell* is one position of one example."""

from dataclasses import dataclass


@dataclass(frozen=True)
class SearchSettings:
    """A run records these. Prices stand beside the operators, and a heuristic's own numbers beside its code."""

    # Lists.
    sample_examples: int = 24  # on which they are enumerated; a data set with no more is used whole
    opening_terms: tuple[int, ...] = (30_000, 300_000, 2_000_000)  # in the first rounds, if it is used whole
    most_terms: int = 4_000_000  # in any round
    terms_for_a_column: int = 6  # in a round on more examples, as that many take about as long
    rival_bits: float = 4.5  # a term this much dearer than the best may still well be the rule

    # Columns.
    most_columns: int = 1_500_000  # in one round, so that results are judged at regular intervals
    shrinking_columns: int = 40_000  # in a round that only looks for a shorter exact program
    enumeration_cells: int = 1536  # on which every new column is computed
    fit_cells: int = 4096  # to solve goals and try edits, where far fewer columns are left
    most_edits: int = 1500  # of the best program that a round tries

    # Machines.
    machine_rounds: tuple[int, ...] = (3, 4, 6, 9, 13, 18, 24)  # in which they are fitted, if nothing else fits
    machine_cells: int = 60_000  # from which one is learned
    most_states: int = 64

    # When to stop.
    most_idle_rounds: int = 8  # for one that needs a length limit, or is no shorter than a few examples
    bits_per_idle_round: float = 35.0  # any other gets a round for so many of its bits, to find a shorter one
    most_wrong_tokens: float = 0.05  # errors can pass for wrong labels if they are below this share of the tokens,
    most_wrong_examples: float = 0.06  # or this share of the examples
