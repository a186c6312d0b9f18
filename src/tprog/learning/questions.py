"""`Questions`: further inputs put to a task or a function, to refute a program that fits its examples."""

from collections.abc import Iterable
from random import Random

from tprog.budget import current_budget
from tprog.data.examples import MAX_LENGTH, Dataset, Example, Oracle
from tprog.learning.outcome import Outcome
from tprog.learning.probes import probe_inputs
from tprog.learning.rivals import find_rivals, is_right_on
from tprog.program import Program
from tprog.sampling import draw_inputs, edited, spread_over
from tprog.verification.inputs import Input
from tprog.verification.variants import variants_of

_UNUSUAL_INPUTS, _MOST_UNUSUAL_TOKENS = 400, 20_000
_LONGER_INPUTS, _LONGER_FACTOR = 240, 3
_SECONDS_TO_ASK = 2.0
_MOST_ROUNDS, _MUTATIONS = 12, 200


class Questions:
    """The oracle's answers so far. An input that it raises an error on, or never returns from, has none."""

    def __init__(self, oracle: Oracle, dataset: Dataset, seed: int) -> None:
        self._oracle, self._dataset, self._seed = oracle, dataset, seed
        self._answers: dict[Input, Example | None] = {}
        self._random, self._longest = Random(f"longer {seed}"), dataset.max_length
        lengths = spread_over(
            range(1, oracle.longest + 1), min(_UNUSUAL_INPUTS, _MOST_UNUSUAL_TOKENS // oracle.longest)
        )
        unusual = draw_inputs(oracle.symbols, lengths, random := Random(f"unusual {seed}"))
        self._ask(tokens if oracle.is_well_formed(tokens) else oracle.draw(random, len(tokens)) for tokens in unusual)

    @property
    def _examples(self) -> list[Example]:
        return sorted(filter(None, self._answers.values()), key=lambda example: len(example.tokens))

    @property
    def asked_longer(self) -> bool:
        lengths = (len(example.tokens_read(self._dataset.layout)) for example in self._examples)
        return sum(length > self._dataset.max_length for length in lengths) >= _LONGER_INPUTS // 10

    def summary(self) -> dict[str, int]:
        lengths = [len(example.tokens_read(self._dataset.layout)) for example in self._examples]
        return {"inputs": len(lengths), "longest": max(lengths, default=0)}

    def refutations(self, outcome: Outcome) -> list[Example]:
        """Asks new longer inputs, then rivals' until none is left. Returns the answers that the program lacks."""
        program, dataset = outcome.program, self._dataset
        self._ask_longer()
        probes = sorted([*probe_inputs(dataset, self._seed, new_numbers=False), *self._answers], key=len)
        others = [*outcome.contenders, *variants_of(program)]
        for _ in range(_MOST_ROUNDS):
            examples = [*self._examples, *dataset.train, *dataset.validation]
            if not is_right_on(program, self._examples):
                break
            rivals = find_rivals(program, others, examples, probes, self._may_answer)
            if not rivals:
                break
            self._ask(rival.input for rival in rivals)
        if is_right_on(program, self._examples):
            return []
        return [example for example in self._examples if not is_right_on(program, [example])]

    def around(self, counterexample: Input, program: Program) -> list[Example]:
        """It and inputs near it that the program gets wrong too. One alone would pass for a wrong label."""
        found, symbols = [counterexample], list(map(str, self._dataset.vocabulary or ()))
        self._ask([counterexample])
        for _ in range(_MUTATIONS):
            tokens = self._random.choice(found)
            mutant = edited(tokens, self._random.choice([symbols, tokens]), self._random)
            if mutant and mutant not in self._answers:
                self._ask([mutant])
                found += [mutant] * bool((example := self._answers[mutant]) and not is_right_on(program, [example]))
        return list(filter(None, map(self._answers.get, found)))

    def doubt_about(self, outcome: Outcome) -> str | None:
        """A program that refuses longer inputs claims nothing of them."""
        limit = outcome.program.max_length or MAX_LENGTH
        taken = [e for e in self._examples if len(e.tokens_read(self._dataset.layout)) <= limit]
        if is_right_on(outcome.program, taken):
            return None
        tokens = next(example.tokens for example in taken if not is_right_on(outcome.program, [example]))
        if len(tokens) <= self._oracle.longest:
            return (
                f"It fits every example, but is wrong on `{' '.join(tokens)}`, which is of a kind that random inputs "
                "seldom are. Give more examples, or fewer symbols."
            )
        return (
            f"It fits every example, but is wrong on a further input of {len(tokens)} tokens, and no "
            "program was found that is right on such inputs too. Raise --max-length or --time-limit."
        )

    def _may_answer(self, tokens: Input) -> bool:
        return self._answers.get(tokens, True) is not None and self._oracle.is_well_formed(tokens)

    def _ask_longer(self) -> None:
        """Longer than any that the program was learned from, since answers that refute it are learned."""
        shortest, self._longest = (
            self._longest + 1,
            min(MAX_LENGTH, max(self._longest + 20, _LONGER_FACTOR * self._dataset.max_length)),
        )
        lengths = sorted(spread_over(range(shortest, self._longest + 1), _LONGER_INPUTS))
        self._ask(self._oracle.draw(self._random, length) for length in lengths)

    def _ask(self, inputs: Iterable[Input]) -> None:
        with current_budget().within(_SECONDS_TO_ASK).enforced():
            new = dict.fromkeys(tokens for tokens in inputs if tokens not in self._answers)
            self._answers |= new
            self._answers.update((example.tokens, example) for example in self._oracle.ask(list(new)))
