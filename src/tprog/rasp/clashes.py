"""A *clash*: `aggregate` selects different symbols, which have no mean. A program holds `BLANK` there."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial, reduce
from random import Random

from tprog.errors import TprogError
from tprog.program import BLANK, Constant, Copy, Map, Program, Value, Variable
from tprog.program.expressions import Expression, call
from tprog.program.interpreter import apply, execute, make_batch
from tprog.program.variables import sample_tokens, unused_name
from tprog.sampling import draw_inputs, spread_over

_SAMPLES, _LONGEST_SAMPLE = 256, 64


@dataclass(frozen=True)
class LoweredProgram:
    """An expression's program. `clashes` has, by the variable that counts them, copies of two symbols that clash."""

    program: Program
    clashes: Mapping[str, tuple[Copy, Copy]] = field(default_factory=dict)

    def check(self, inputs: Sequence[Sequence[Value]]) -> None:
        """Refuses the first of the inputs that has a clash."""
        if not self.clashes:
            return
        batch = make_batch(self.program.layout, inputs)
        columns = execute(self.program.operations, batch)
        for count, copies in self.clashes.items():
            for example, query in zip(*((columns[count].numbers() > 0) & batch.slot_mask).nonzero()):
                first, second = (apply(copy, columns, batch).row(example)[query] for copy in copies)
                raise TprogError(
                    f"aggregate cannot average the symbols {first!r} and {second!r}, which it selects at index "
                    f"{query - 1} of {' '.join(map(str, inputs[example]))!r}. Use select_closest to take one of them, "
                    "or map them to numbers."
                    + " If the tokens are numbers, state the vocabulary."
                    * (not self.program.vocabulary)
                )

    def check_samples(self) -> None:
        """Shows most clashes at once. It proves nothing of other inputs."""
        if self.clashes:
            longest = min(self.program.max_length or _LONGEST_SAMPLE, _LONGEST_SAMPLE)
            symbols = self.program.vocabulary or sample_tokens(self.program)[:3]
            self.check(draw_inputs(symbols, sorted(spread_over(range(1, longest + 1), _SAMPLES)), Random(0)))

    def clash_finder(self) -> Program:
        """A program whose output is empty just on the inputs that have no clash."""
        program, counts = self.program, list[Expression](map(Variable, self.clashes))
        name = unused_name("clash", [operation.name for operation in program.operations])
        found = Map(name, call("if", reduce(partial(call, "or"), counts), Constant("clash"), Constant(BLANK)))
        layout = replace(program.layout, answer="each", when_empty=(), may_overflow=False)
        return replace(program, operations=(*program.operations, found), output=name, layout=layout)
