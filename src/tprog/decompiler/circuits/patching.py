"""`HeadPatcher`: for each of a program's heads, the model's heads that carry its variable, and the verdict."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from heapq import nlargest
from itertools import compress, takewhile
from typing import NamedTuple

import numpy as np

from tprog.decompiler.circuits.evidence import Evidence, at_last, batch_of, tested_heads
from tprog.decompiler.circuits.finder import ProgramFinder
from tprog.decompiler.circuits.model import Array, Ids, Prompt, Reply, members
from tprog.decompiler.mechanism.execution import Execution
from tprog.decompiler.mechanism.verdicts import NO_PAIRS, Finding, in_turn, untested
from tprog.program import Head, Mark, Program
from tprog.program.interventions import Swap
from tprog.progress import Monitor
from tprog.store.controls import HEAD_ACCURACY, HEAD_CONTROLS

_SOURCES = 48  # tried for each base
_PAIRS_TO_CHOOSE, _PAIRS_TO_REPORT, _IDLE_PAIRS, _FEWEST_PAIRS = 24, 80, 24, 12
_LEAST_SHARE, _MOST_HEADS, _MORE_HEADS = 0.005, 20, 6  # the share is of the attribution of all heads that help
_FEWEST_REFUTING = 8  # prompts


class Interchange(NamedTuple):
    """A prompt, whose `corrupt` is the source and whose `answer` is the program's after the swap."""

    prompt: Prompt
    source_answer: Ids  # the program's


class HeadPatcher:
    """Heads are chosen on the finder's given prompts, and tested on `held_out` ones that show the behaviour."""

    def __init__(self, program: Program, finder: ProgramFinder, held_out: Evidence, circuit: Sequence[int]) -> None:
        self.program, self.finder, self.model, self.held_out = program, finder, finder.model, held_out
        self.heads, run = {head.name: head for head in tested_heads(program)}, Execution(program, finder.given.batch)
        self.overlaps = {name: finder.given.overlaps(run.keys(head)) for name, head in self.heads.items()}
        self.owners = {  # by the model's head, the variable that it belongs to
            head: name
            for head in circuit
            for name in sorted(self.heads, key=lambda name: self.overlaps[name][head])
            if HEAD_CONTROLS["attention"].allows(self.overlaps[name][head])
        }

    def group(self, name: str) -> list[int]:
        """A variable's heads, first those that attend most to its keys."""
        return sorted(
            (head for head in self.owners if self.owners[head] == name), key=lambda n: -self.overlaps[name][n]
        )

    def findings(self, monitor: Monitor) -> list[Finding]:
        """The last variable chooses its heads first, since whatever changes an earlier one changes it too."""
        found = {each.name: each for each in in_turn(list(self.heads)[::-1], self._tested, monitor)}
        others = untested(self.program, "It has no head of its own to patch.").findings
        return [found.get(each.name, each) for each in others]

    def _tested(self, name: str) -> Finding:
        model, random = self.model, self.finder.random
        train = self._pairs(name, self.finder.given.agreeing(self.program)[: 2 * _PAIRS_TO_CHOOSE])[0]
        test, idle = self._pairs(name, self.held_out.agreeing(self.program)[: 2 * _PAIRS_TO_REPORT])
        if min(len(train), len(test)) < _FEWEST_PAIRS:
            return Finding(name, reason=NO_PAIRS)
        choosing = train[:_PAIRS_TO_CHOOSE]
        self._claim(name, [pair.prompt for pair in choosing], model.all_heads, 0.5, _MOST_HEADS)
        if not self._followed(choosing, [self.group(name)]).all():  # some heads matter only once these are patched
            self._claim(name, [pair.prompt._replace(wrong=()) for pair in train], self.group(name), 0, _MORE_HEADS)
        group = sorted(self.group(name))
        layers, free = {head // model.heads for head in group}, set(model.all_heads).difference(self.owners)
        near = sorted(free, key=lambda head: (head // model.heads not in layers, random.random()))
        follows = self._followed(test[:_PAIRS_TO_REPORT], [group, near[: len(group)]])
        if len(follows) < _FEWEST_PAIRS:
            return Finding(name, "not found", "The model seldom follows the program on prompts in which it differs.")
        stays = self._followed(idle[:_IDLE_PAIRS], [group])
        accuracy, others = follows.mean(0).tolist()
        figures = {
            "control_heads": others,
            "unchanged": float(stays.mean()) if len(stays) >= _FEWEST_PAIRS / 2 else None,
            "attention": float(self.overlaps[name][group].max(initial=0)),
            "better_program": self._shared_with_better(self.heads[name]),
        }
        heads = list(map(model.name, group))
        finding = Finding(name, interchange_accuracy=accuracy, pairs=len(follows), controls=figures, heads=heads)
        return finding.judged(HEAD_ACCURACY, HEAD_CONTROLS)

    def _claim(self, name: str, pairs: Sequence[Prompt], patched: Iterable[int], share: float, most: int) -> None:
        """The variable gets the free heads whose patching helps most, by attribution."""
        heads, gains = self.model.all_heads, -self.model.gradients(pairs, patched, share)[1]
        least = _LEAST_SHARE * gains[heads].clip(0).sum()
        helping = (head for head in heads if gains[head] > least and head not in self.owners)
        self.owners |= dict.fromkeys(nlargest(most, helping, gains.__getitem__), name)

    def _followed(self, pairs: Sequence[Interchange], groups: Sequence[Sequence[int]]) -> Array:
        """[pair, group]: whether patching it gives the program's answer, for the sources that the two agree on."""
        tops = self.model.patch([pair.prompt for pair in pairs], self.model.gates(groups))[1].tolist() if pairs else []
        agreed = (
            (pair.prompt, patched) for pair, (source, *patched) in zip(pairs, tops) if source in pair.source_answer
        )
        return np.array([np.isin(patched, prompt.answer) for prompt, patched in agreed])

    def _pairs(self, name: str, bases: list[Reply]) -> tuple[list[Interchange], list[Interchange]]:
        """Pairs whose answer the swap changes, and those that keep it though their source has another.

        The last position, where any heads could carry the answer itself, is patched only if the variable differs there.
        Those come last in which an earlier variable changes in the same place, since its heads would pass too. Before
        them come those whose source gives a selector more keys to choose from, which test how it breaks ties.
        """
        if not (bases := bases * _SOURCES):
            return [], []
        sources, count = [self._source(base.prompt.ids) for base in bases], len(bases)
        batch = batch_of([*(base.tokens for base in bases), *map(self.model.words, sources)])
        run, (rows, positions) = Execution(self.program, batch), np.indices(batch.shape)
        queries, partners = run.queries(name), (rows + count) % (2 * count)
        differs = {
            key: queries & (column.codes != column.codes[partners, positions]) for key, column in run.columns.items()
        }
        swapped = at_last(run.output_after(name, Swap(queries, partners, positions)), batch)
        column = run.columns[name]
        has_value = np.array([not isinstance(value, Mark) for value in column.values])[column.codes[count:]]
        earlier = list(takewhile(name.__ne__, self.heads))
        choices = [run.matches(step)[run.scored].sum(1) for step in self.program.operations if isinstance(step, Head)]
        answers, changing, idle = at_last(run.output, batch)[count:], {}, []
        for row, (base, source) in enumerate(zip(bases, sources)):
            wanted, own = (self.model.ids(members(some[row])) for some in (swapped, answers))
            top, where = base.top_id, differs[name][row]
            patched = np.flatnonzero(queries[row] & (where | ~run.scored[row] | ~where.any())) - 1
            pair = Interchange(Prompt(base.prompt.ids, source, wanted, (top,), positions=patched), own)
            if wanted and own and top not in wanted and (where & has_value[row]).any():
                is_confounded = any((differs[other][row] & where).any() for other in earlier)
                changing[is_confounded, any(keys[count + row] > keys[row] for keys in choices), source] = pair
            elif own and top not in own and not where.any():
                idle.append(pair)
        return [changing[key] for key in sorted(changing, key=lambda key: key[:2])], idle

    def _source(self, ids: Ids) -> Ids:
        """The prompt with one token of a class replaced by another, or with two of them exchanged."""
        random, edited = self.finder.random, list(ids)
        at, pool = random.choice(self.finder.slots(ids))
        other = random.choice([at, *(other for other, token in enumerate(ids) if token in pool)])
        match random.randrange(3):
            case 0:
                edited[at] = random.choice(pool)
            case 1:
                edited[at] = ids[other]
            case _:
                edited[at], edited[other] = ids[other], ids[at]
        return tuple(edited)

    @cached_property
    def _refuting(self) -> list[Reply]:
        """The prompts on which the best program is right and this one is not, if that is clearly the better."""
        evidence = self.finder.evidence
        own, best = map(evidence.right, (self.program, self.finder.programs[0]))
        lost = list(compress(evidence.replies, best & ~own))
        return lost if len(lost) >= max(_FEWEST_REFUTING, 2 * (own & ~best).sum()) else []

    def _shared_with_better(self, head: Head) -> float | None:
        if not self._refuting:
            return None
        best, batch = self.finder.programs[0], Evidence(self._refuting).batch
        own, others = Execution(self.program, batch).keys(head), map(Execution(best, batch).keys, tested_heads(best))
        return max((float(((keys == own).all(2) | ~own.any(2)).all(1).mean()) for keys in others), default=0.0)
