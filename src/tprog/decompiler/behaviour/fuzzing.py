"""`Fuzzer`: makes up inputs like the given ones, shorter and longer, on which a program and a network may differ."""

import itertools
from collections.abc import Callable, Sequence
from random import Random

from tprog.budget import spend
from tprog.data.metrics import is_right, predict_examples
from tprog.decompiler.behaviour.invariants import Invariants, follows_sets, lists_next_tokens, signs_of_counts
from tprog.decompiler.behaviour.searching import Searcher
from tprog.decompiler.networks.network import Case, Query, Words
from tprog.errors import TprogError
from tprog.program import Program
from tprog.program.interpreter import Slots
from tprog.program.values import value_of
from tprog.progress import Monitor, Update
from tprog.sampling import draw_inputs

_TOKENS_A_ROUND, _PROPOSALS_A_ROUND = 3000, 1500
_LENGTHS_A_ROUND = 3  # each takes a batch of its own, at every step of a completion
_MOST_ROUNDS, _IDLE_ROUNDS = 60, 3
_SHRUNK = 12  # of the shortest disagreements
_LONGER_FACTOR, _LEAST_LONGER = 4, 32
_SIGNS_FROM = 1000  # inputs
_SECONDS_A_PROPOSAL, _SECONDS_A_TOKEN = 4e-5, 2e-6


def disagreements(program: Program, cases: Sequence[Case]) -> list[Case]:
    """Shortest first. An input that the program refuses is one."""
    spend(_SECONDS_A_TOKEN * sum(len(case.tokens) for case in cases))
    taken = [case for case in cases if _takes(program, case.example.tokens_read(program.layout))]
    predicted = predict_examples(program, [case.example for case in taken])
    right = {case for case, slots in zip(taken, predicted) if is_right(slots, case.example) and _in_place(slots, case)}
    return sorted((case for case in cases if case not in right), key=lambda case: len(case.tokens))


def _in_place(slots: Slots, case: Case) -> bool:
    """A program that answered one position late could simply read a completion from its input."""
    return case.scored is None or {at for at, token in enumerate(slots) if token is not None} <= set(case.scored)


def _takes(program: Program, tokens: Words) -> bool:
    try:
        return bool(program.read(tokens))
    except TprogError:
        return False


class Fuzzer:
    """`explored` holds the inputs made up blindly, so they can be counted. `shrunk` ones descend from disagreements."""

    def __init__(self, searcher: Searcher, given: Sequence[Case], known: Sequence[Case], random: Random) -> None:
        self.searcher, self.network, self.special, self.random = searcher, searcher.network, searcher.special, random
        self.given, self.explored, self.shrunk = given, list[Case](), list[Case]()
        self._parents = [prompt for case in given if (prompt := self.special.prompt(case))] or [given[0].tokens]
        self._invariants, self._asked = Invariants(self._parents, random), set(map(self.special.prompt, known))
        self._is_language = self.network.sets and lists_next_tokens(given)
        lengths = sorted(map(len, self._parents))
        self._budget = _TOKENS_A_ROUND * min(1, 2 * sum(lengths) / sum(len(case.tokens) for case in given))
        self._usual, self._given_longest = lengths[len(lengths) // 3], lengths[-1]
        read = max(len(case.example.tokens_read(self.network.layout)) for case in given)
        room = max(lengths[-1], self.network.longest * lengths[-1] // read)
        self._longest = min(room, max(_LEAST_LONGER, _LONGER_FACTOR * lengths[-1]))

    def run(self, program: Program, monitor: Monitor) -> list[Case]:
        """The disagreements among all that it was given or has made, shortest first."""
        found = disagreements(program, [*self.given, *self.explored, *self.shrunk])
        sample = self.given[:_SIGNS_FROM]
        is_taken = all(_takes(program, case.tokens) for case in sample)
        signs = set().union(*signs_of_counts(program, sample)) if is_taken else None
        ranges = [(1, self._usual), (self._usual, self._given_longest), (self._given_longest, self._longest)]
        watch, shrinking, idle = monitor.stopwatch(), 0.0, 0
        with monitor.enforced():
            for number, (low, high) in zip(range(_MOST_ROUNDS), itertools.cycle(ranges)):
                cases = self._ask(program, self._mutants(low, high, number), signs)
                self.explored += cases
                self._parents += map(self.special.prompt, cases)
                shortest = found[:1]
                found = sorted([*found, *disagreements(program, cases)], key=lambda case: len(case.tokens))
                idle = idle if found[:1] == shortest else 0
                while found and idle < _IDLE_ROUNDS and 2 * shrinking <= (now := watch.seconds):
                    prompts = self._new(lambda: self._shortened(self.random.choice(found[:_SHRUNK])), 1 / 2)  # noqa: B023
                    cases, length = self._ask(program, prompts, signs), len(found[0].tokens)
                    self.shrunk += cases
                    found = sorted([*found, *disagreements(program, cases)], key=lambda case: len(case.tokens))
                    idle, shrinking = (idle + 1) * (len(found[0].tokens) == length), shrinking + watch.seconds - now
                monitor.report(Update("fuzzing", number + 1))
        return found

    def own_completions(self, cases: Sequence[Case]) -> list[Case]:
        """The prompts again, as the network itself completes them. Without an end token, that cannot be known."""
        if self.special.end is None or not cases:
            return list(cases)
        longest = min(self.network.longest, 2 * max(len(case.tokens) for case in cases))

        def next_tokens(rows: list[Words]) -> list[str]:
            return [case.answer[-1] for case in self.network.answer([Query(row, (len(row) - 1,)) for row in rows])]

        return self.network.answer(self.special.completed(list(map(self.special.prompt, cases)), next_tokens, longest))

    def _ask(self, program: Program, prompts: Sequence[Words], signs: set[tuple[str, int]] | None) -> list[Case]:
        queries = [query for query in self._queries(program, prompts) if _takes(program, query.tokens)]
        if self._is_language:
            answers = program.output_slots([query.tokens for query in queries])
            queries = [query for query, sets in zip(queries, answers) if follows_sets(query.tokens, sets)]
        if signs is not None:
            queries = [query for query, own in zip(queries, signs_of_counts(program, queries)) if own <= signs]
        self._asked.update(prompts)
        try:
            return self.network.answer(queries)
        except TprogError:  # it need not take inputs that are unlike those given
            return []

    def _queries(self, program: Program, prompts: Sequence[Words]) -> list[Query]:
        """Whole inputs. A completion is the program's, so the first difference is one in greedy decoding too."""
        if self.special.separator is not None:

            def next_tokens(rows: list[Words]) -> list[str | None]:
                return [slots[-1] for slots in program.slots([list(map(value_of, row)) for row in rows])]

            known = set(map(str, self.network.tokens))
            queries = self.special.completed(prompts, next_tokens, self.network.longest)
            return [query for query in queries if known.issuperset(query.tokens)]
        rows = [row for prompt in prompts if len(row := (*self.special.opening, *prompt)) <= self.network.longest]
        if (mask := self.searcher.mask) is None:
            return list(map(Query, rows))
        scored = (tuple(at for at, flag in enumerate(flags) if flag == "1") for flags in mask.output_slots(rows))
        return [Query(row, positions) for row, positions in zip(rows, scored) if positions]

    def _mutants(self, low: int, high: int, rounds_done: int) -> list[Words]:
        """New prompts of about these lengths. The first rounds are small, since one that is cut off is lost."""
        random, step, least = self.random, self._invariants.step, self._invariants.shortest
        lengths = random.choices(range(low, high + 1), k=_LENGTHS_A_ROUND)

        def mutant() -> Words:
            length = least + (step and max(0, random.choice(lengths) - least) // step * step)
            parents = sorted(random.choices(self._parents, k=6), key=lambda parent: abs(len(parent) - length))
            return self._edited(self._resized(parents[0], random.choice(parents), length))

        return self._new(mutant, min(1, (1 + rounds_done) / 6) * (4 if self._is_language else 1))  # most are no words

    def _shortened(self, case: Case) -> Words:
        random, parent = self.random, self.special.prompt(case)
        cut = min(len(parent) - 1, self._invariants.step * random.choice([1, 1, 2, 1 + len(parent) // 4]))
        prompt = self._resized(parent, parent, len(parent) - cut) if parent else parent
        return self._edited(prompt) if prompt and random.random() < 0.3 else prompt

    def _new(self, propose: Callable[[], Words], share: float) -> list[Words]:
        """Proposals that keep the invariants and were not asked, up to this share of a round's tokens."""
        made, budget = dict[Words, None](), share * self._budget
        for _ in range(_PROPOSALS_A_ROUND):
            spend(_SECONDS_A_PROPOSAL)
            if (prompt := propose()) not in self._asked and self._invariants.holds(prompt):
                made[prompt], budget = None, budget - len(prompt)
            if budget < 0:
                break
        return list(made)

    def _resized(self, parent: Words, other: Words, length: int) -> Words:
        """With a stretch cut out, or with stretches of the other parent or new tokens put in."""
        random, tokens, splices = self.random, parent, self._is_language or self.random.random() < 0.5
        while (missing := length - len(tokens)) > 0:
            at, first = random.randint(0, len(tokens)), random.randrange(len(other))
            new = other[first : first + missing] if splices else self._drawn(tokens, missing)
            tokens = (*tokens[:at], *new, *tokens[at:])
        at = random.randint(0, length)
        return (*tokens[:at], *tokens[at + len(tokens) - length :])

    def _edited(self, tokens: Words) -> Words:
        """With two tokens exchanged, a stretch drawn anew, or nothing changed."""
        random, edited = self.random, list(tokens)
        first, last = sorted(random.choices(range(len(tokens)), k=2))
        match random.randrange(8 if self._is_language else 4):
            case 0:
                edited[first], edited[last] = edited[last], edited[first]
            case 1 | 2:
                first, last = random.choice([(first, first), (first, last), (0, len(tokens) - 1)])
                kept = (*tokens[:first], *tokens[last + 1 :])
                edited[first : last + 1] = self._drawn(kept, last + 1 - first)
        return tuple(edited)

    def _drawn(self, beside: Words, count: int) -> Words:
        """Tokens that are all new, or else any, or of just a few kinds."""
        random, tokens, used = self.random, self._invariants.tokens, set(beside)
        if random.random() < 1 / 3 and len(unused := [new for new in tokens if new not in used]) >= count:
            return tuple(random.sample(unused, count))
        return draw_inputs(tokens, [count], random)[0]
