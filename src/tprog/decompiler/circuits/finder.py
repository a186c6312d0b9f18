"""`ProgramFinder`: fits programs to a language model, and asks it prompts on which those differ until one is left."""

import contextlib
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from itertools import compress
from random import Random

import numpy as np

from tprog.cores import thread_count
from tprog.data.examples import Dataset, vocabulary_of
from tprog.decompiler.circuits.evidence import NEXT_TOKEN, Answered, Evidence, Prompts, members, tested_heads
from tprog.decompiler.circuits.model import Ids, LanguageModel
from tprog.decompiler.circuits.selectors import SelectorFitter, cost, fitted_programs
from tprog.decompiler.circuits.token_classes import Vocabulary
from tprog.decompiler.mechanism.attention import read_elsewhere
from tprog.errors import TprogError
from tprog.learning.refuting import until_unrefuted
from tprog.learning.searching import searched
from tprog.learning.settings import Settings
from tprog.program import Lookup, Map, Program, Variable, WordClass
from tprog.program.expressions import table_of
from tprog.program.values import value_of
from tprog.program.variables import with_operations
from tprog.progress import Monitor

_GOALS, _LEAST_ATTENTION = 10, 0.15  # heads, which must give that much to one key from the last position
_UNASKED, _MUTANTS, _DISPUTES, _ASKED_A_RIVAL, _ASKED_BLINDLY = 200, 1000, 64, 12, 24  # prompts in a round
_GIVEN_WEIGHT = 2  # against made-up prompts, which may be unlike any text that the model knows
_RIVALS, _CONTENDS = 12, 0.25  # programs, and the merit by which they may be behind
_ATTENTION_WEIGHT = 0.2  # of the heads' support for its least supported selector, in a program's merit
_SEARCH_SECONDS, _CLEARLY, _MOST_ROWS = 4, 0.04, 1500
_KEYS_FOR_AN_ANSWER = 10  # a table with so many sorts its keys into classes, and need not list the largest


class ProgramFinder:
    """It learns from the `given` prompts, and from those `made` up on which the model gives one of their answers."""

    def __init__(self, model: LanguageModel, given: Sequence[Answered], heads: Sequence[int], random: Random) -> None:
        self.model, self.given, self.random, self.vocabulary = model, Evidence(given), random, Vocabulary(model)
        attention = np.mean([each.reply.weights[:, -1] for each in given], 0)
        self.heads = [head for head in heads if attention[head] >= _LEAST_ATTENTION][:_GOALS]
        self.answers = dict.fromkeys(token for each in given for token in model.ids(members(each.label)))
        self.made, self._asked = list[Answered](), {each.reply.ids for each in given}
        self.programs = list[Program]()  # the best first
        self._kept = list[Program]()  # of the search, which compete with those that are fitted
        self._find_classes([self.answers])
        if table := _final_table(self._fit()):  # heads may attend mostly to other tokens than those that it reads
            self._find_classes([self._keys_of(table), self.answers])

    def _find_classes(self, known: Sequence[Collection[int]]) -> None:
        self.classes = self.vocabulary.classes(self.given, self.heads, known)
        seen = dict.fromkeys(token for each in self.given.answered for token in each.tokens)
        self._pools = {each: self.model.ids(filter(each.classify, seen)) for each in self.classes}

    def _keys_of(self, table: Lookup) -> Ids:
        return self.model.ids(str(token) for (token,) in table.results)

    def run(self, hypothesis: Program | None, settings: Settings, monitor: Monitor) -> Program:
        """The best program. A hypothesis takes the place of the search's program, as one more to ask about."""
        with monitor.share(0.5).enforced():
            until_unrefuted(self._fit(), self._refute, lambda _: self._fit(), monitor)
            self._fit()
        with monitor.enforced():
            self._refute(hypothesis or self._searched(settings, monitor.share(0.3)))
            return self._with_whole_table(self._fit())
        return self.programs[0]

    def _fit(self) -> Program:
        evidence = Evidence([*self.given.answered, *self.made])
        weights = np.repeat([_GIVEN_WEIGHT, 1], [len(self.given.answered), len(self.made)])
        unasked = [self.model.words(self._mutant()) for _ in range(_UNASKED)]
        fitted = fitted_programs(SelectorFitter(evidence, unasked, self.classes, self.heads), self.given)

        def accuracy(program: Program) -> float:
            """Less its price. A table's row gets little credit for the prompt that it was read from."""
            rows = sum(step.size - 1 for step in program.operations if not isinstance(step, WordClass))
            return float(evidence.right(program) @ weights - rows) / weights.sum() - cost(program.operations)

        def merit(program: Program) -> float:
            last = (head for head in tested_heads(program) if head.name not in read_elsewhere(program.operations))
            support = (evidence.overlaps(evidence.keys(head, program))[self.heads].max(initial=0) for head in last)
            return accuracies[program] + _ATTENTION_WEIGHT * min(support, default=0)

        accuracies = {program: accuracy(program) for program in (*self._kept, *fitted)}
        ranked = sorted(accuracies, key=lambda program: -accuracies[program])
        rivals = [program for program in ranked[:_RIVALS] if accuracies[program] > accuracies[ranked[0]] - _CONTENDS]
        self.programs = sorted(rivals, key=merit, reverse=True)
        return self.programs[0]

    def _searched(self, settings: Settings, monitor: Monitor) -> Program:
        """The search starts from the best program, which it may mend or finish, and may find what no head showed.

        Its tables know only the tokens that it saw, so its program is kept only if it does better on other prompts.
        """
        examples, guess = [each.case.example for each in self.given.answered], self.programs[0]
        vocabulary, count = vocabulary_of(token for each in examples for token in each.tokens), 3 * len(examples) // 4
        dataset = Dataset(tuple(examples[:count]), (), NEXT_TOKEN, vocabulary, self.model.longest)
        monitor = replace(monitor.within(_SEARCH_SECONDS), show=lambda _: None)
        found = searched(dataset, monitor, settings, thread_count(None), guess=guess).program
        with contextlib.suppress(TprogError):  # it must take any token
            (found := replace(found, vocabulary=None, max_length=None, layout=NEXT_TOKEN)).read(self.model.texts)
            own, others = (self.given.right(program)[count:].mean() for program in (found, guess))
            self._kept += [found] if own > others + _CLEARLY else []
            return found
        return guess

    def _refute(self, program: Program) -> list[Answered]:
        """Asks prompts on which it and its rivals give different tokens, and some others. Returns its mistakes."""
        mutants = [ids for ids in dict.fromkeys(self._mutant() for _ in range(_MUTANTS)) if ids not in self._asked]
        if not mutants:
            return []
        prompts, disputes = Prompts(map(self.model.words, mutants)), dict[Ids, None]()
        own = [set(members(output)) for output in prompts.outputs(program)]
        for rival in self.programs:
            others = map(members, prompts.outputs(rival))
            differing = [
                ids for ids, one, other in zip(mutants, own, others) if one and other and one.isdisjoint(other)
            ]
            disputes |= dict.fromkeys(self.random.sample(differing, min(len(differing), _ASKED_A_RIVAL)))
        self._asked.update(asked := [*list(disputes)[:_DISPUTES], *mutants[:_ASKED_BLINDLY]])
        self.made += (new := [each for each in self._ask(asked) if each.reply.likeliest[0] in self.answers])
        return [each for each, right in zip(new, Evidence(new).right(program)) if not right] if new else []

    def _ask(self, rows: Iterable[Ids]) -> list[Answered]:
        return [Answered.of(self.model, reply) for reply in self.model.ask(list(dict.fromkeys(rows)))]

    def slots(self, ids: Sequence[int]) -> list[tuple[int, Ids]]:
        """The positions that hold a token of a class, each with those of its members that the given prompts have.

        The classes are those of the best program, or else the first.
        """
        used = [each for each in self.classes if any(each in program.operations for program in self.programs[:1])]
        pools = map(self._pools.__getitem__, used or self.classes[:1])
        found = [(at, pool) for pool in pools for at, token in enumerate(ids) if token in pool]
        return found or [(at, self.random.choice(self.given.answered).reply.ids) for at in range(len(ids))]

    def _mutant(self) -> Ids:
        """A given prompt with two tokens exchanged, or with a token of a class put in once or twice."""
        random, ids = self.random, list(self.random.choice(self.given.answered).reply.ids)
        slot, pool = random.choice(self.slots(ids))
        token, leading = random.choice([ids[slot], *random.choices(pool, k=2)]), ids[slot - 1 : slot]
        for _ in range(random.choice([1, 1, 2])):
            (slot, _), at = random.choice(self.slots(ids)), random.randrange(max(1, len(ids) - 1))
            match random.randrange(6):
                case 0:
                    ids[at], ids[slot] = ids[slot], ids[at]
                case 1:
                    ids[random.choice([at, slot])] = token
                case 2:
                    ids[at:at] = [*leading, token]
                case _:  # after another, and after a word that leads to one, as in a longer list
                    ids[slot + 1 : slot + 1] = [*leading, token]
        return tuple(ids[-self.model.longest :])

    def _with_whole_table(self, program: Program) -> Program:
        """If the answer is a table of a token, the model is asked its row for every token like those that it lists."""
        if (table := _final_table(program)) is None:
            return program
        name, keys = (
            str(program.output),
            self.given.last_values(self.given.columns(program)[program.operations[-1].inputs[0]]),
        )
        agreeing = compress(zip(self.given.answered, map(str, keys)), self.given.right(program))
        frames = [(each.tokens[::-1].index(key), each) for each, key in agreeing if each.tokens.count(key) == 1]
        if not frames:
            return program
        after, frame = min(frames, key=lambda pair: pair[0])  # the tokens before the key are paid for only once
        ids, at, rows = frame.reply.ids, len(frame.tokens) - 1 - after, dict(table.results)
        listed, answers = self._keys_of(table), {*self.answers, *self.vocabulary.like(self.answers, {})}
        labels = sorted(dict.fromkeys(each.label for each in self.given.answered), key=len)
        unlisted = [token for token in self.vocabulary.like(listed, {}) if token not in listed][:_MOST_ROWS]
        for each in self._ask((*ids[:at], token, *ids[at + 1 :]) for token in unlisted):
            for answer in self.model.words([token for token in each.reply.likeliest if token in answers][:1]):
                label = next((label for label in labels if answer in members(label)), answer)
                rows.setdefault((value_of(each.tokens[at]),), value_of(label))
        is_few = _KEYS_FOR_AN_ANSWER * len(set(rows.values())) <= len(rows)
        whole = table_of(table.keys, rows) if is_few else replace(table, rows=tuple(rows.items()))
        return with_operations(program, name, Map(name, whole)) or program


def _final_table(program: Program) -> Lookup | None:
    """The table of one variable that gives the answer, if there is one."""
    match program.operations[-1:]:
        case [Map(name, Lookup((Variable(),)) as table)] if name == program.output:
            return table
    return None
