"""`SearchSettings`: how much a search does, and when it stops."""

from dataclasses import dataclass


@dataclass(frozen=True)
class SearchSettings:
    """A run records these. Prices stand beside the operators, and a heuristic's own numbers beside its code."""

    # Enumeration and inverses, on a few examples.
    sample_examples: int = 24  # on which they are enumerated; a data set with no more is used whole
    opening_terms: tuple[int, ...] = (30_000, 300_000, 2_000_000)  # in the first rounds, if it is used whole
    most_terms: int = 4_000_000  # in any round
    list_terms_factor: int = 6  # times a round's budget, on more examples, as that many take about as long
    rival_bits: float = 4.5  # a term this much dearer than the best may still well be the rule

    # Fitting, on many.
    most_fitted_terms: int = 400_000  # that a round screens, so that results are judged at regular intervals
    enumeration_items: int = 1000  # on which every new term is computed; with one label an example, thrice as many
    fit_items: int = 8000  # to solve goals, where far fewer terms are left; thrice as many in later rounds
    most_edits: int = 400  # of the best term that a round tries

    # Machines.
    machine_rounds: tuple[int, ...] = (2, 3, 5, 8, 12, 17, 23)  # in which they are fitted, if nothing else fits
    machine_items: int = 60_000  # from which one is learned
    most_states: int = 64

    # When to stop.
    most_idle_rounds: int = 8  # for one that needs a length limit, or is no shorter than a few examples
    bits_per_idle_round: float = 35.0  # any other gets a round for so many of its bits, to find a shorter one
    most_wrong_tokens: float = 0.05  # errors can pass for wrong labels if they are below this share of the tokens,
    most_wrong_examples: float = 0.06  # or this share of the examples
