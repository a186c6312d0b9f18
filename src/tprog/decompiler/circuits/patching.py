"""`HeadPatcher`: for each of a program's heads, the model's heads that carry its variable, and the verdict."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from tprog.decompiler.circuits.evidence import Answered, Evidence, Prompts, members, tested_heads
from tprog.decompiler.circuits.finder import ProgramFinder
from tprog.decompiler.circuits.model import Ids, Pair
from tprog.decompiler.mechanism.variables import OUT_OF_TIME, Finding, untested
from tprog.program import Head, Mark, Program
from tprog.program.interventions import Swap, counterfactual
from tprog.progress import Monitor, Update
from tprog.store.controls import HEAD_ACCURACY, HEAD_CONTROLS

_SOURCES = 48  # tried for each base
_PAIRS_TO_CHOOSE, _PAIRS_TO_REPORT, _IDLE_PAIRS, _FEWEST_PAIRS = 24, 64, 24, 12
_LEAST_SHARE, _MOST_HEADS = 0.015, 16  # of the attribution of all heads that help
_FEWEST_REFUTING = 8  # prompts


class HeadPatcher:
    """Heads are chosen on the finder's given prompts, and tested on `held_out` ones that show the behaviour."""

    def __init__(self, program: Program, finder: ProgramFinder, held_out: Sequence[Answered], circuit: Sequence[int]):
        self.program, self.finder, self.model, self.held_out = program, finder, finder.model, held_out
        self.heads = tested_heads(program)
        self.overlaps = {op.name: finder.given.overlaps(finder.given.keys(op, program)) for op in self.heads}
        self.owners: dict[int, str] = {}  # by the model's head, the variable that it belongs to
        for head in circuit if self.heads else ():
            name = max(self.overlaps, key=lambda name: self.overlaps[name][head])
            self.owners |= {head: name} if HEAD_CONTROLS["attention"].allows(self.overlaps[name][head]) else {}

    def findings(self, monitor: Monitor) -> list[Finding]:
        """The last variable chooses its heads first, since whatever changes an earlier one changes it too."""
        found = {each.name: each for each in untested(self.program, "It has no head of its own to patch.")}
        for number, head in enumerate(reversed(self.heads)):
            found[head.name] = Finding(head.name, "untested", OUT_OF_TIME)
            with monitor.enforced():
                found[head.name] = self._tested(head)
            monitor.report(Update("patching", number + 1, len(self.heads)))
        return list(found.values())

    def _tested(self, head: Head) -> Finding:
        model, name, random = self.model, head.name, self.finder.random
        train = self._pairs(name, self.finder.given.answered[: 2 * _PAIRS_TO_CHOOSE])[0][:_PAIRS_TO_CHOOSE]
        test, idle = self._pairs(name, self.held_out[: 2 * _PAIRS_TO_REPORT])
        if min(len(train), len(test)) < _FEWEST_PAIRS:
            return Finding(name, "untested", "Swapping it hardly ever changes the program's answer to another one.")
        gains = -model.gradients([pair for pair, _ in train], [0.5])[0, model.all_heads]
        helping = np.flatnonzero(gains > _LEAST_SHARE * gains.clip(0).sum())
        for number in helping[np.argsort(-gains[helping])][:_MOST_HEADS].tolist():
            self.owners.setdefault(number, name)
        group = sorted(number for number, owner in self.owners.items() if owner == name)
        free = [number for number in model.all_heads if number not in self.owners]
        near = sorted(
            free, key=lambda other: (all(other // model.heads != n // model.heads for n in group), random.random())
        )
        follows = self._followed(test[:_PAIRS_TO_REPORT], [group, near[: len(group)]])
        if len(follows) < _FEWEST_PAIRS:
            return Finding(name, "untested", "The model seldom follows the program on prompts in which it differs.")
        stays = self._followed(idle[:_IDLE_PAIRS], [group])
        accuracy, others = follows.mean(0).tolist()
        figures = {
            "control_heads": others,
            "unchanged": float(stays.mean()) if len(stays) >= _FEWEST_PAIRS / 2 else None,
            "attention": float(self.overlaps[name][group].max(initial=0)),
            "better_program": self._shared_with_better(head),
        }
        failed = (
            f"The control `{key}` must be {c.bound}." for key, c in HEAD_CONTROLS.items() if not c.allows(figures[key])
        )
        reason = next(failed, None) if HEAD_ACCURACY.allows(accuracy) else "Patching its heads seldom acts as it does."
        return Finding(
            name, "not found" if reason else "used", reason,
            interchange_accuracy=accuracy, pairs=len(follows), controls=figures, heads=list(map(model.name, group)),
        )  # fmt: skip

    def _followed(self, pairs: Sequence[tuple[Pair, Ids]], groups: Sequence[Sequence[int]]) -> np.ndarray:
        """[pair, group]: whether patching it gives the program's answer, for the sources that the two agree on."""
        tops = self.model.patch([pair for pair, _ in pairs], self.model.gates(groups))[1].tolist() if pairs else []
        return np.array(
            [[top in pair.answer for top in row[1:]] for (pair, own), row in zip(pairs, tops) if row[0] in own]
        )

    def _pairs(self, name: str, answered: Sequence[Answered]) -> list[list[tuple[Pair, Ids]]]:
        """Pairs whose answer the swap changes, and those that keep it though their source has another.

        Each comes with the program's answer to its source. Bases are prompts that the model and the program agree on.
        """
        program, words = self.program, self.model.words
        bases = [each for each, right in zip(answered, Evidence(answered).right(program)) if right] * _SOURCES
        if not bases:
            return [[], []]
        sources = [self._source(each.reply.ids) for each in bases]
        prompts = Prompts([*(each.tokens for each in bases), *map(words, sources)])
        columns, count = prompts.columns(program), len(bases)
        rows, positions = np.indices(prompts.batch.shape)
        partners, queries = (rows + count) % (2 * count), prompts.queries(name, program)
        differs = {
            key: queries & (column.codes != column.codes[partners, positions]) for key, column in columns.items()
        }
        swapped = counterfactual(
            program, prompts.batch_for(program), columns, name, Swap(differs[name], partners, positions)
        )
        answers = (prompts.outputs(program, swapped)[:count], prompts.outputs(program, columns)[count:])
        has_value = ~np.array([isinstance(value, Mark) for value in swapped[name].values])[swapped[name].codes]
        earlier = [head.name for head in self.heads[: [head.name for head in self.heads].index(name)]]
        # Pairs in which an earlier variable changes in the same place come last, since its heads would pass too.
        alone, confounded, idle = dict[Ids, tuple[Pair, Ids]](), dict[Ids, tuple[Pair, Ids]](), []
        for row, (base, source, *outputs) in enumerate(zip(bases, sources, *answers)):
            wanted, own = (self.model.ids(members(output)) for output in outputs)
            top, where = base.reply.likeliest[0], differs[name][row]
            pair = Pair(
                base.reply.ids, source, wanted, (top,), np.flatnonzero(where if where.any() else queries[row]) - 1
            )
            if wanted and own and top not in wanted and (where & has_value[row]).any():
                (confounded if any((differs[other][row] & where).any() for other in earlier) else alone)[source] = (
                    pair,
                    own,
                )
            elif own and top not in own and not where.any():
                idle.append((pair, own))
        return [list((alone | confounded).values()), idle]

    def _source(self, ids: Ids) -> Ids:
        """The prompt with one token of a class replaced by another, or with two of them exchanged."""
        random, edited = self.finder.random, list(ids)
        (at, pool), (other, _) = random.choices(self.finder.slots(ids), k=2)
        match random.randrange(3):
            case 0:
                edited[at] = random.choice(pool)
            case 1:
                edited[at] = ids[other]
            case _:
                edited[at], edited[other] = ids[other], ids[at]
        return tuple(edited)

    @cached_property
    def _refuting(self) -> list[Answered]:
        """The prompts on which the best program is right and this one is not, if that is clearly the better."""
        evidence = Evidence([*self.finder.given.answered, *self.finder.made])
        own, best = map(evidence.right, (self.program, self.finder.programs[0]))
        lost = [each for each, is_lost in zip(evidence.answered, best & ~own) if is_lost]
        return lost if len(lost) >= max(_FEWEST_REFUTING, 2 * (own & ~best).sum()) else []

    def _shared_with_better(self, head: Head) -> float | None:
        if not self._refuting:
            return None
        best, prompts = self.finder.programs[0], Evidence(self._refuting)
        own, others = prompts.keys(head, self.program), (prompts.keys(other, best) for other in tested_heads(best))
        return max((float(((keys == own).all(2) | ~own.any(2)).all(1).mean()) for keys in others), default=0.0)
