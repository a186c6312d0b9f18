"""The variables with which a generator finds its way between the prompt and what it has written."""

from tprog.search.codes import BLANK, END
from tprog.search.kernels import columns as k
from tprog.search.language.arithmetic import ADD, BELOW, EQUAL, MODULO, MULTIPLY, SIGN, SUBTRACT
from tprog.search.language.columns import POSITION_COLUMN, constant, fetch, make, where
from tprog.search.language.heads import GROUP_TOTAL
from tprog.search.language.terms import Term

_ONE = constant(1)
_PERIODS = (2, 3)  # of a prompt whose tokens come in pairs or triples


class PromptVariables:
    """Those that count hold their stated value from `END` on. Each is an ordinary term, and has the usual price."""

    def __init__(self, tokens: Term) -> None:
        self.tokens = tokens
        self.is_end = make(EQUAL, tokens, constant(END))
        self.end = fetch(POSITION_COLUMN, self.is_end, _ONE, k.UP_TO)  # its position, and 0 before it
        self.in_prompt = make(EQUAL, self.end, constant(0))
        self.length = make(SUBTRACT, self.end, _ONE)
        self.written = make(SUBTRACT, POSITION_COLUMN, self.end)
        self.step = make(ADD, self.written, _ONE)
        self.step_from_end = make(SUBTRACT, self.length, self.written)

    def at(self, value: Term, index: Term) -> Term:
        return fetch(value, POSITION_COLUMN, index, k.UP_TO)

    def read_out(self) -> list[Term]:
        """The prompt's token at each step, from its start and from its end."""
        return [self.at(self.tokens, index) for index in (self.step, self.step_from_end)]

    def costs(self, numeric: Term | None, commonest: int) -> dict[Term, int]:
        """What a round starts from."""
        unwritten = make(GROUP_TOTAL, make(SIGN, self.in_prompt), self.tokens, mode=k.UP_TO | k.SAME)
        costs = {self.is_end: 2, self.in_prompt: 2, self.written: 2, self.step: 2, self.length: 2}
        costs |= {self.step_from_end: 3, where(self.in_prompt, self.tokens, constant(BLANK)): 3}
        costs |= {unwritten: 4, make(BELOW, constant(0), unwritten): 4}
        vote = make(MULTIPLY, make(SIGN, make(EQUAL, self.tokens, constant(commonest))), self.in_prompt)
        costs |= {vote: 3, **{make(MODULO, POSITION_COLUMN, constant(period)): 3 for period in _PERIODS}}
        for value in filter(None, (self.tokens, numeric)):
            costs |= {self.at(value, index): 3 for index in (self.step, self.step_from_end, _ONE, self.length)}
        return costs
