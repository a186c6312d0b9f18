"""`BooleanCircuit`: an and-inverter graph with a SAT solver behind it.

A literal is a gate's number, or its negative for the negation. Gates of the same inputs are one gate (structural
hashing), so whatever two programs compute alike is never put to the solver. Each gate also has a *signature*: its value
on each of some sample inputs, as the bits of an integer.
"""

from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from operator import neg

from pysat.solvers import Cadical195

from tprog.budget import spend
from tprog.verification.proof.question import GaveUp

TRUE, FALSE = 1, -1
MOST_BYTES = 3 << 30  # a solver's tables may double in one step, and the manual promises 4 GB

_SECONDS_A_GATE, _SECONDS_A_LITERAL, _SECONDS_A_SOLVE, _SECONDS_A_PROPAGATION = 2e-6, 1e-6, 1e-4, 3e-7
_SECONDS_BETWEEN_CHECKS = 0.02
_FEW_CONFLICTS, _SECONDS_A_CALL = 300, 0.3
_SMALL_GATES = 20_000


class BooleanCircuit:
    """Close it to free the solver. Unless it `sweeps`, `swept` gives every literal back as it is."""

    def __init__(self, samples: int, sweeps: bool, most_gates: float) -> None:
        self.sweeps, self._most_gates, self._everywhere = sweeps, most_gates, (1 << samples) - 1
        self._inputs: list[tuple[int, ...]] = [(), ()]  # by gate
        self._signatures = [0, self._everywhere]
        self._gates: dict[tuple[int, ...], int] = {}
        self._representatives, self._by_signature = {TRUE: TRUE}, {0: FALSE}
        self._solver, self._variables = Cadical195(bootstrap_with=[[TRUE]]), {TRUE: TRUE}  # the solver's, by gate
        # In the main thread the solver would take over Ctrl-C, and be left in no state to be freed.
        self._thread = ThreadPoolExecutor(1)
        self._bytes_before, self._unspent, self._propagations = _resident_bytes(), 0.0, 0

    def close(self) -> None:
        self._thread.shutdown()
        self._solver.delete()

    def gate(self, signature: int, inputs: tuple[int, ...] = ()) -> int:
        """A new AND gate. One without inputs is free for the solver to choose."""
        self._inputs.append(inputs)
        self._signatures.append(signature)
        return len(self._inputs) - 1

    def all_of(self, *literals: int) -> int:
        parts = set(literals)
        self._count(_SECONDS_A_GATE + _SECONDS_A_LITERAL * len(parts))
        parts.discard(TRUE)
        if len(parts) < 2:
            return parts.pop() if parts else TRUE
        if FALSE in parts:
            return FALSE
        if (inputs := tuple(sorted(parts))) not in self._gates:
            signature, known = self._everywhere, self._signatures
            for part in inputs:
                if -part in parts:
                    return FALSE
                signature &= known[part] if part > 0 else ~known[-part]
            self._gates[inputs] = self.gate(signature, inputs)
        return self._gates[inputs]

    def any_of(self, *literals: int) -> int:
        return -self.all_of(*map(neg, literals))

    def require(self, *literals: int) -> None:
        """That one of them holds."""
        self._solver.add_clause(list(map(self._load, literals)))

    def swept(self, literal: int) -> int:
        """SAT sweeping: an earlier literal of the same signature, if the solver soon proves it equal; else this one."""
        if not self.sweeps:
            return literal
        if literal < 0:
            return -self.swept(-literal)
        if literal not in self._representatives:
            # A gate may equal another's negation, so each is filed in the sign that is false on the first sample.
            signature = self._signatures[literal]
            sign, signature = (-1, signature ^ self._everywhere) if signature & 1 else (1, signature)
            earlier = sign * self._by_signature.setdefault(signature, sign * literal)
            differences = [(literal, -earlier), (-literal, earlier)] * (earlier != literal)
            if any(self.is_possible(case, _FEW_CONFLICTS) is not False for case in differences):
                earlier = literal
            else:
                for clause in differences:  # read as clauses, the two say that the literals are equal
                    self.require(*clause)
            self._representatives[literal] = earlier
        return self._representatives[literal]

    def is_possible(self, literals: Sequence[int], conflicts: float) -> bool | None:
        """Whether all can hold at once, or None if the solver needs more conflicts to tell."""
        if FALSE in literals:
            return False
        assumed, step = list(map(self._load, literals)), _FEW_CONFLICTS
        while conflicts > 0:  # CaDiCaL cannot be interrupted, so it is called for a moment at a time
            self._check_limits()
            self._solver.conf_budget(int(min(step, conflicts)))
            answer = self._thread.submit(self._solver.solve_limited, assumed).result()
            before, self._propagations = self._propagations, self._solver.accum_stats()["propagations"]
            self._count(seconds := _SECONDS_A_SOLVE + _SECONDS_A_PROPAGATION * (self._propagations - before))
            if answer is not None:
                return answer
            conflicts -= step
            step = max(_FEW_CONFLICTS, int(step * min(2, _SECONDS_A_CALL / seconds)))
        return None

    def false_in_solution(self, literals: Iterable[int]) -> set[int]:
        """Those that were false when `is_possible` last said yes. One that did not matter is not among them."""
        model = set(self._solver.get_model())
        return {literal for literal in literals if -self._load(literal) in model}

    def _count(self, seconds: float) -> None:
        """Adds up work, as most steps are too short to be worth a look at the budget."""
        self._unspent += seconds
        if self._unspent > _SECONDS_BETWEEN_CHECKS:
            self._check_limits()

    def _check_limits(self) -> None:
        seconds, self._unspent, gates = self._unspent, 0.0, len(self._inputs)
        spend(seconds)
        allowed = max(MOST_BYTES, self._bytes_before + MOST_BYTES // 4)
        if gates > self._most_gates or (gates > _SMALL_GATES and _resident_bytes() > allowed):
            raise GaveUp("the next length needs too much memory")

    def _load(self, literal: int) -> int:
        """The solver's literal for it. A gate gets its clauses (Tseitin's) only once a question depends on it."""
        variables, add, waiting = self._variables, self._solver.add_clause, []

        def numbered(literal: int) -> int:
            if (gate := abs(literal)) not in variables:
                variables[gate] = len(variables) + 1
                waiting.append(gate)
            return variables[gate] if literal > 0 else -variables[gate]

        loaded = numbered(literal)
        while waiting:
            gate = waiting.pop()
            parts = list(map(numbered, self._inputs[gate]))
            self._count(_SECONDS_A_GATE + _SECONDS_A_LITERAL * len(parts))
            for part in parts:
                add([-variables[gate], part])
            if parts:
                add([variables[gate], *map(neg, parts)])
        return loaded


def _resident_bytes() -> int:
    import psutil  # every learner imports this module, and most never make a circuit

    return psutil.Process().memory_info().rss
