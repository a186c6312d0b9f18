"""The numbers that search and refinement were tuned with. To try others, change `SETTINGS` at the end of this file.

A *cell* is one position of one example. Two tables of prices stay beside the operations that they price: bits in
`core/nodes.py`, and the order of enumeration in `enumeration/grammar.py`. Small numbers that have a meaning only
inside one heuristic stay in its code.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class SearchSettings:
    # Code length: what makes one program better than another.
    argument_bits: float = 1.5  # for each variable that an operation reads, which a reader has to look up
    row_bits: float = 1.5  # for each table row, beyond its information, since it takes a reader's time
    length_bound_bits: float = 60.0  # for a table over positions or counts, which fails on longer inputs
    cases_of_a_table: int = 3  # this many tests of positions or counts against constants are such a table too
    noise_rate: float = 0.03  # above this error rate, an operation must remove a share of the errors to pay
    doubling_bits: float = 350.0  # so many bits of operations must halve the errors above that rate
    most_operation_bits: float = 30.0  # a large table counts as no more than this towards that doubling
    mistake_bits: float = 6.0  # a quick estimate of one wrong cell, for ranking the rules of a decision list
    most_contexts: int = 64  # distinct values of a context that a table's estimate separates,
    most_labels: int = 48  # and of the labels, which keeps its counts in the processor's cache
    prior_count: float = 0.5  # observations that the labels' overall frequencies are worth in one row of that estimate

    # Programs with a scan.
    state_rounds: tuple[int, ...] = (3, 5, 8, 12, 17, 23)  # after these rounds, if no program of fixed depth fits
    rounds_after_a_scan: int = 7  # in which one of fixed depth may still be found, and win
    state_operation_bits: float = 12.0  # for each operation of a machine, as for a head
    formula_part_bits: float = 3.0  # for each variable, number and operator in its formulas
    machine_cells: int = 60_000  # from which a machine is learned,
    most_machine_symbols: int = 200  # with at most so many combinations of input values
    most_states: int = 64
    scanned_variables: int = 24  # of the column search's, that a round tries as a machine's input
    annealed_examples: int = 400  # the shortest,
    most_annealed_cells: int = 10_000  # unless they have more than this
    annealed_states: int = 16  # spare states smooth the way, and are merged afterwards
    most_annealed_symbols: int = 6
    annealings_a_round: int = 5

    # When to stop.
    short_program_bits: float = 30.0  # an exact program this short ends the search at once
    bits_per_shrinking_round: float = 35.0  # a longer one gets a round for each so many bits to find a shorter one
    length_bound_rounds: int = 8  # one that needs a length limit gets more, as a general rule may yet exist
    bits_per_idle_round: float = 16.0  # a long inexact program waits longer, being more likely a pile of patches
    bits_for_a_cost: float = 2.0  # a program takes about so many bits as columns for each unit of its cost as a term
    short_operations: int = 2  # a term's program with no more, which many examples confirm, ends the search at once
    settled_cost: float = 4.0  # so does a term that costs at most this more than those that were all enumerated,
    settling_rounds: int = 3  # or any that compresses a few examples, after so many rounds
    few_examples_rounds: int = 8  # after these, any that fits them will do
    fewest_examples: int = 10  # fewer are no evidence of a rule
    table_factor: float = 3.0  # a rule's tables must explain so many times their own bits, as tables can memorise
    operation_factor: float = 1.5  # its operations, which memorise less easily, so many times theirs
    spare_bits: float = 20.0  # and this many more, so that a tiny program does not pass by luck
    most_wrong_tokens: float = 0.05  # errors can pass for wrong labels if they are below this share of the tokens,
    most_wrong_examples: float = 0.06  # or this share of the examples,
    explained_per_round: float = 0.007  # and no variable explains this share of them for each idle round,
    most_explained: float = 0.3  # up to this share
    lucky_bits: float = 8.0  # the best of a few hundred variables explains about this much by chance
    longest_plain_rule: float = 400.0  # a program of more bits could memorise validation examples, so it gets none
    front_size: int = 8  # programs returned; each is simplified and scored afterwards

    # Examples used at each step, which trade time against evidence.
    pool_cells: int = 300_000  # to judge whole programs
    pool_pairs: int = 20_000_000  # of query and key in the pool, since a head costs the square of the length
    fed_back_examples: int = 64  # that join the pool when a program fails outside it
    enumeration_cells: int = 1536  # on which every new variable is computed, which is most of the search's work
    screen_cells: int = 640  # of those, on which it is scored against a goal
    fit_cells: int = 4096  # to solve goals and try edits, where far fewer variables are left
    pairs_per_cell: int = 4000  # so that long inputs get fewer examples in those samples
    list_cells: int = 2048  # to choose the rules of a decision list
    table_cells: int = 1024  # to choose a table's keys; its rows are then fitted to the pool
    sum_cells: int = 400  # to choose the terms of a weighted sum
    statistics_cells: int = 60_000  # to estimate classes, weights and orders of tokens,
    statistics_examples: int = 4000  # but from no more examples than this, as each is a row of a regression
    inspected_errors: int = 500  # to tell wrong labels from a flaw in the program
    interpreted_pairs: int = 300_000  # for the last check of an exact program, by the slower interpreter

    # Enumeration.
    largest_budget: int = 1_500_000  # variables in one round, so that results are judged at regular intervals
    shrinking_budget: int = 40_000  # in a round that only looks for a shorter exact program
    bank_bytes: int = 250 << 20  # of stored variables, which bounds the search's memory
    named_tokens: int = 32  # the commonest tokens that get an `==` test, as each multiplies the variables
    most_token_tables: int = 8  # estimated tables that a round starts from, for the same reason
    feature_values: int = 25  # distinct labels from which those are estimated; rarer ones say too little
    all_classes_up_to: int = 5  # with this few tokens, every class is cheap enough to try
    bits_per_cost: float = 2.0  # what a screen charges for a unit of grammar cost, so that it prefers simple variables
    screened_variables: int = 14  # kept under each score of a goal; solving takes time in proportion
    always_offered: int = 200  # the cheapest variables reach every goal, since some are useful only in combination
    lookalike_budget: int = 30_000  # variables past this many are too costly to replace a part of the best program
    most_equivalents: int = 40  # other ways to compute such a part that are collected, cheapest first

    # Solving goals.
    tiny_bits: float = 16.0  # a goal with an exact solution this short is done
    easy_bits: float = 25.0  # with one this short, no longer decision list is tried
    short_bits: float = 65.0  # with one this short, it is set aside until the whole program is right
    reusable_bits: float = 90.0  # later rounds build on the parts of a solution this short,
    reusable_error_rate: float = 0.04  # if it is this nearly right
    most_rules: int = 6  # in a decision list; a longer one reads worse than a table
    most_conjuncts: int = 3  # tests in a rule's condition
    beam_width: int = 3  # partial lists kept, as the best first rule may not start the best list
    most_terms: int = 4  # in a weighted sum
    sum_variables: tuple[int | None, ...] = (12, 60, None)  # one fit from each so many of the cheapest, to favour those
    largest_weight: int = 1000  # a larger one comes from an ill-conditioned fit
    periods: range = range(2, 13)  # divisors tried for `%` and `//`, where the grammar has only the smallest
    most_compound_labels: int = 5000  # more distinct labels,
    longest_compound_label: int = 40  # or longer ones, are too slow to try splitting in two
    shape_share: float = 0.93  # of the examples must have a shape for it to be assumed, allowing for wrong labels
    deepest_heads: int = 2  # inverses of heads that are nested, once the first rounds have found no general rule,
    simpler_share: float = 0.8  # where the inner one leaves at most this share of the bits to explain
    most_edits: int = 1500  # of the best program that a round tries on its sample
    most_confirmations: int = 40  # of those, that it checks on the pool, which is far larger
    edited_tokens: int = 64  # the commonest tokens whose table rows are edited

    # Terms over lists. Costs are in about bits; those of the operations are in `lists/grammar.py`.
    opening_terms: tuple[int, ...] = (30_000, 300_000, 2_000_000)  # enumerated in the first rounds, beside as many
    most_terms_a_round: int = 4_000_000  # around promising ones. With few examples, each later round has this many;
    terms_for_a_variable: int = 6  # with many, so many for each variable, which takes about as long
    sample_examples: int = 24  # on which terms are enumerated; a data set with no more is used whole
    fewest_sampled: int = 6  # of a larger one, and more until their outputs have
    sample_items: int = 50  # this many items, which at 2% of wrong labels leaves a third of the samples clean
    usual_length: int = 24  # longer examples are sampled only for want of others,
    longest_sampled: int = 256  # and these never
    sample_cells: int = 120  # a sample of more tokens gets fewer terms in proportion
    retries: int = 5  # in a round, of a job whose term failed,
    hopeful_accuracy: float = 0.6  # if it had more than this share of the tokens right,
    added_examples: int = 4  # each with so many more examples that it failed on
    term_bytes: int = 130 << 20  # of one bank
    seconds_alone: float = 2.0  # after which jobs also run in other processes,
    most_processes: int = 3  # each of which takes some 400 MB
    most_constants: int = 16  # tokens that a bank starts from, beside the numbers up to 10
    token_table_cost: int = 5  # of a class or order of the tokens, whose rows many examples pay for
    arithmetic_cost: float = 4.0  # of treating tokens as numbers, since digits are often only names
    dearest_term: float = 200.0  # that is looked for. One that just spells a sample out is no use, so it may cost
    least_bound: float = 30.0  # this,
    sample_share: float = 0.6  # and this share of the bits of the sample's outputs
    least_effort: int = 120  # steps of the inverses on one bank, which take about half a millisecond each,
    terms_for_a_step: int = 100  # and one more for so many terms, or with many examples three times as many
    deep_budget: int = 100_000  # a bank with more terms than this gets a third level of inverses
    focus_spread: float = 120.0  # the square root of a round's budget over this is its number of promising terms
    most_foci: int = 200  # promising terms that get a bank of their own,
    later_foci: int = 3  # and of each such bank, so many in turn
    likeness_cost: float = 24.0  # what it is worth in such a term to be just like the goal
    inspected_foci: int = 150  # chosen from so many of each sort
    checked_terms: int = 6  # of those that a round finds,
    first_checked: int = 400  # on so many examples, and then on all
    kept_attempts: int = 20
    rival_cost: float = 4.5  # a term this much dearer than the best may still well be the rule,
    mending_cost: float = 20.0  # and one this much dearer may mend a best that is wrong on a few tokens
    rival_budget: int = 60_000  # terms enumerated to find such rivals
    least_inverse_cost: float = 6.0  # no inverse builds a cheaper term than the bank holds already
    fewest_rows: int = 3000  # of the bank that a smaller problem looks through, however deep it lies
    source_rows: int = 30_000  # among which an inverse looks for the list that it takes items from,
    inspected_sources: int = 12  # of which it inspects so many,
    most_sources: int = 3  # and builds on so many
    column_cells: int = 3_000_000  # of the terms that line up with a goal, which bounds the time for each item goal
    kept_item_solvers: int = 8  # each holds that many cells
    related_columns: int = 1500  # the cheapest of those terms, which may be a table's key, a factor or a dividend
    cost_prices: tuple[float, ...] = (4, 1, 4, 1)  # at which a term's cost counts, for each tried as a usual case
    most_pieces: int = 20_000  # of a concatenation that are considered
    most_places: int = 40  # in the goal from which it looks for the next piece, for each level of depth left
    whole_goal_cost: float = 40.0  # what covering all of the goal is expected to cost, which orders those places
    item_cost: float = 2.0  # what explaining one item is worth, when choosing the pieces around a gap
    most_partitions: int = 128  # of the examples by a condition on the whole list,
    rows_for_a_partition: int = 1500  # but only one for so many rows of the bank, so that early rounds stay quick

    # Refinement. Prices are in nats for each token, like the loss.
    refinement_rounds: int = 10  # a fixed number, so that a seed repeats its result
    fewest_allowed: int = 8  # operations; half of a small model's may be too few for its task
    refinement_scores: int = 3_000_000  # cells times classes over the examples used, which bounds time and memory
    refinement_cells: int = 12_000  # in the sample on which a round compares its moves
    gate_price: float = 2e-4  # what an operation must take off the loss to be kept,
    gate_price_share: float = 0.01  # plus this share of the loss, so that a poor program does not gather patches
    entry_price: float = 4e-6  # what a table entry must take off it, which keeps tables sparse
    ridge: float = 2e-6  # on the readout's scores, which keeps them finite where the classes are separable
    lasso: float = 1e-6  # likewise, and makes most of them 0
    setback: float = 1.1  # a round may end at this multiple of the best loss, to escape a local minimum
    descent: float = 0.7  # each smaller member of the front keeps this share of the operations or readout terms
    probes: int = 1500  # misclassified cells on which a proposed operation is rated
    random_heads: int = 120  # proposed at each step, beside the fixed ones
    signals: int = 30  # pairs of variables proposed for a map that marks where a class is certain
    pointers: int = 60  # heads proposed that copy the answer from a token
    trials: int = 3  # of the best-rated proposals of each size are fitted, which is far slower than rating
    rewirings: int = 6  # random ones tried in a round
    largest_table: int = 600  # cells in a new map; a larger one would overfit the sample
    most_results: int = 24  # distinct values of a new map, so that tables that read it stay small
    purity: float = 0.995  # a table cell is certain of a class that has this share of its weight
    edited_rows: int = 100  # of one table are edited in a round,
    edit_options: int = 16  # each in this many ways, which bounds the time for a large table
    largest_sum: int = 64  # larger sums share one code, so that tables that read them stay small
    score_scales: tuple[float, ...] = (0.5, 1, 2, 4, 8, 16, 32)  # integer steps for each nat, the most readable first
    rounding_loss: float = 0.005  # the share of further errors that smaller integer scores may bring
    tables_checked: int = 4  # on all examples, of those that could replace the readout
    most_tidied: int = 12  # operations; in larger programs few tables turn out to be formulas
    tidying_examples: int = 16_000  # on which such a formula must agree with its table
    tolerance: float = 0.05  # the default pick may make this share more errors than the most accurate program
    ablation_scores: int = 8_000_000  # held in memory when only readout terms are dropped,
    ablation_examples: int = 3000  # from at most this many examples


SETTINGS = SearchSettings()
