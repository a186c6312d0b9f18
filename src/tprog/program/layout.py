"""How an input is laid out over positions, and where the output is read."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from tprog.errors import TprogError
from tprog.program.values import BLANK, END, START, Value

NO_ROOM = "This input needs a longer list than the program has room for. Learn it with such an example."


@dataclass(frozen=True)
class Layout:
    """How an input is laid out: `START`, the tokens, perhaps `END`, then as many `BLANK`s as the output slots need.

    Args:
        answer: The output is `"each"` slot's value, the `"last"` slot's alone, or the one class whose readout scores
            are highest when `"pooled"` over the slots. Or it is generated: `END` follows the prompt, and the last
            position's value is the `"next"` token, until that is a mark. Such a layout is causal and has `end_marker`.
        causal: Whether heads see only the keys up to their query.
        end_marker: Whether `END` follows the tokens.
        stretch, extra: An input of n tokens has `stretch * n + extra` output slots, at positions 1 and up.
        when_empty: The output for an empty input, which has no slots.
        may_overflow: Whether an input can need more slots than it has. The program then fills its last slot, or gives
            no label, and a call refuses that input.

    Example:
        >>> rasp.Layout(end_marker=True, stretch=2).arrange(["a", "b"])
        [START, 'a', 'b', END, BLANK]
    """

    answer: Literal["each", "last", "pooled", "next"] = "each"
    causal: bool = False
    end_marker: bool = False
    stretch: int = 1
    extra: int = 0
    when_empty: tuple[str, ...] = field(default=(), metadata={"omit_default": True})
    may_overflow: bool = field(default=False, metadata={"omit_default": True})

    @property
    def gives_label(self) -> bool:
        return self.answer in ("last", "pooled")

    @property
    def generates(self) -> bool:
        return self.answer == "next"

    def slots(self, length: int) -> int:
        return self.stretch * length + self.extra

    def overflows(self, slots: Sequence[str | None]) -> bool:
        """Whether this output shows that the program ran out of slots."""
        has_input = tuple(slots) not in ((), self.when_empty)
        return self.may_overflow and has_input and (slots[-1] is None) == self.gives_label

    def refuse_overflow(self, slots: Sequence[str | None]) -> None:
        if self.overflows(slots):
            raise TprogError(NO_ROOM)

    def size(self, length: int) -> int:
        """The number of positions that an input of this many tokens takes. A generator's completion counts too."""
        return 1 + max(length + self.end_marker, self.slots(length))

    def arrange(self, tokens: Sequence[Value]) -> list[Value]:
        """A generator's tokens may go on past the prompt, with `END` and the completion so far."""
        if self.generates and END in tokens:
            return [START, *tokens]
        row: list[Value] = [START, *tokens, END] if self.end_marker else [START, *tokens]
        return row + [BLANK] * (self.size(len(tokens)) - len(row))

    @property
    def marks(self) -> tuple[Value, ...]:
        """The marks that can occur among the tokens."""
        has_blanks = self.stretch > 1 or self.extra > self.end_marker
        return (START,) + (END,) * self.end_marker + (BLANK,) * has_blanks


GENERATING = Layout("next", causal=True, end_marker=True)
