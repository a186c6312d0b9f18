"""`BooleanCircuit`: AND gates and negations, with a SAT solver behind them.

A literal is a gate's number, or its negative for the negation. Gates of the same inputs are one gate, so whatever two
programs compute alike is never put to the solver. Each gate also has a *signature*: its value on some sample inputs.
"""

import contextlib
import math
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor

from pysat.solvers import Cadical195

from tprog.budget import spend
from tprog.verification.proof.question import GaveUp

TRUE, FALSE = 1, -1
MOST_BYTES = 3 << 30  # a solver's tables may double in one step, and the promise is 4 GB

_SECONDS_A_GATE, _SECONDS_A_LITERAL, _SECONDS_A_SOLVE, _SECONDS_A_PROPAGATION = 2e-6, 1e-6, 1e-4, 3e-7
_SECONDS_BETWEEN_CHECKS = 0.02
_MERGING_CONFLICTS = 300
_FIRST_CONFLICTS, _SECONDS_A_CALL = 300, 0.3
_SMALL_GATES = 20_000


class BooleanCircuit(contextlib.AbstractContextManager["BooleanCircuit"]):
    def __init__(self, samples: int, *, merges: bool, most_gates: float = math.inf) -> None:
        self.merges, self._most_gates, self._everywhere = merges, most_gates, (1 << samples) - 1
        self._inputs: list[tuple[int, ...]] = [(), ()]  # by gate
        self._signatures = [0, self._everywhere]
        self._gates: dict[tuple[int, ...], int] = {}
        self._merged, self._by_signature = {TRUE: TRUE, FALSE: FALSE}, {0: FALSE}
        self._solver, self._loaded = Cadical195(bootstrap_with=[[TRUE]]), {TRUE: TRUE}  # its numbers, by gate
        # In the main thread the solver would take over Ctrl-C, and be left in no state to be freed.
        self._thread = ThreadPoolExecutor(1)
        self._bytes_before, self._unspent, self._propagations = _resident_bytes(), 0.0, 0

    def __exit__(self, *_: object) -> None:
        self._thread.shutdown()
        self._solver.delete()

    def free(self, signature: int) -> int:
        """A new literal that the solver may choose."""
        return self._new((), signature)

    def all_of(self, literals: Iterable[int]) -> int:
        parts = set(literals)
        self._count(_SECONDS_A_GATE + _SECONDS_A_LITERAL * len(parts))
        parts.discard(TRUE)
        if len(parts) < 2:
            return parts.pop() if parts else TRUE
        if FALSE in parts:
            return FALSE
        inputs = tuple(sorted(parts))
        if (gate := self._gates.get(inputs)) is None:
            signature, known = self._everywhere, self._signatures
            for part in inputs:
                if -part in parts:
                    return FALSE
                signature &= known[part] if part > 0 else ~known[-part]
            gate = self._gates[inputs] = self._new(inputs, signature)
        return gate

    def any_of(self, literals: Iterable[int]) -> int:
        return -self.all_of([-literal for literal in literals])

    def differ(self, first: int, second: int) -> int:
        return self.any_of([self.all_of([first, -second]), self.all_of([-first, second])])

    def require(self, literal: int) -> None:
        self._solver.add_clause([self._load(literal)])

    def merged(self, literal: int) -> int:
        """An earlier literal with the same signature, if the solver soon proves it equal; or else this one."""
        if self.merges and literal not in self._merged:
            signature = self._signatures[abs(literal)]
            plain, signature = (
                (-abs(literal), signature ^ self._everywhere) if signature & 1 else (abs(literal), signature)
            )
            earlier = self._by_signature.setdefault(signature, plain)
            cases = ([plain, -earlier], [-plain, earlier])
            if earlier == plain or any(self.is_possible(case, _MERGING_CONFLICTS) is not False for case in cases):
                earlier = plain
            else:
                for case in cases:
                    self._solver.add_clause([-self._load(part) for part in case])
            self._merged[plain], self._merged[-plain] = earlier, -earlier
        return self._merged.get(literal, literal)

    def is_possible(self, literals: Sequence[int], conflicts: float = math.inf) -> bool | None:
        """Whether all can hold at once, or None if the solver needs more conflicts to tell."""
        if FALSE in literals:
            return False
        assumed, step = list(map(self._load, literals)), _FIRST_CONFLICTS
        while conflicts > 0:  # CaDiCaL cannot be interrupted, so it is called for a moment at a time
            self._check_limits()
            self._solver.conf_budget(int(min(step, conflicts)))
            answer = self._thread.submit(self._solver.solve_limited, assumed).result()
            before, self._propagations = self._propagations, self._solver.accum_stats()["propagations"]
            self._count(seconds := _SECONDS_A_SOLVE + _SECONDS_A_PROPAGATION * (self._propagations - before))
            if answer is not None:
                return bool(answer)
            conflicts -= step
            step = max(_FIRST_CONFLICTS, int(step * min(2, _SECONDS_A_CALL / seconds)))
        return None

    def solution(self, literals: Iterable[int]) -> set[int]:
        """Those that held when `is_possible` last said yes. A free literal that did not matter is false."""
        model = set(self._solver.get_model())
        return {one for one in literals if (abs(one) in self._loaded and self._load(abs(one)) in model) == (one > 0)}

    def _new(self, inputs: tuple[int, ...], signature: int) -> int:
        self._inputs.append(inputs)
        self._signatures.append(signature)
        return len(self._inputs) - 1

    def _count(self, seconds: float) -> None:
        """Most steps are too short to look at the budget for."""
        self._unspent += seconds
        if self._unspent > _SECONDS_BETWEEN_CHECKS:
            self._check_limits()

    def _check_limits(self) -> None:
        seconds, self._unspent = self._unspent, 0.0
        spend(seconds)
        is_large = len(self._inputs) > _SMALL_GATES
        if len(self._inputs) > self._most_gates or (
            is_large and _resident_bytes() > max(MOST_BYTES, self._bytes_before + MOST_BYTES // 4)
        ):
            raise GaveUp("the next length needs too much memory")

    def _load(self, literal: int) -> int:
        """The solver's literal for it. The solver learns of a gate only once a question depends on that."""
        loaded, add = self._loaded, self._solver.add_clause
        waiting = [] if abs(literal) in loaded else [abs(literal)]
        if waiting:
            loaded[abs(literal)] = len(loaded) + 1
        while waiting:
            gate, parts = waiting.pop(), []
            for part in self._inputs[gate]:
                if abs(part) not in loaded:
                    loaded[abs(part)] = len(loaded) + 1
                    waiting.append(abs(part))
                parts.append(loaded[part] if part > 0 else -loaded[-part])
            self._count(_SECONDS_A_GATE + _SECONDS_A_LITERAL * len(parts))
            for part in parts:
                add([-loaded[gate], part])
            if parts:
                add([loaded[gate], *(-part for part in parts)])
        return loaded[literal] if literal > 0 else -loaded[-literal]


def _resident_bytes() -> int:
    import psutil  # every learner imports this module, and most never make a circuit

    return psutil.Process().memory_info().rss
