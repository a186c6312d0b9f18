"""The variables with which a generator finds its way between the prompt and what it has written."""

from tprog.search.core import kernels as k
from tprog.search.core.codes import BLANK, END
from tprog.search.core.nodes import POSITION, Node, choose, constant, make

_ONE = constant(1)
_PERIODS = (2, 3)  # of a prompt whose tokens come in pairs or triples


class PromptVariables:
    """Those that count hold their stated value from `END` on. Each is an ordinary node, and has the usual price."""

    def __init__(self, tokens: Node) -> None:
        self.tokens = tokens
        self.is_end = make(k.EQ, tokens, constant(END))
        self.end = make(k.FIND, POSITION, self.is_end, _ONE, mode=k.UP_TO | k.EQUAL)  # its position, and 0 before it
        self.in_prompt = make(k.EQ, self.end, constant(0))
        self.length = make(k.SUB, self.end, _ONE)
        self.written = make(k.SUB, POSITION, self.end)
        self.step = make(k.ADD, self.written, _ONE)
        self.step_from_end = make(k.SUB, self.length, self.written)

    def at(self, value: Node, index: Node) -> Node:
        return make(k.FIND, value, POSITION, index, mode=k.UP_TO | k.EQUAL)

    def costs(self, numeric: Node | None, commonest: int) -> dict[Node, int]:
        """What a round starts from."""
        unwritten = make(k.GROUP_TOTAL, make(k.SIGN, self.in_prompt), self.tokens, mode=k.UP_TO | k.EQUAL)
        costs = {self.is_end: 2, self.in_prompt: 2, self.written: 2, self.step: 2, self.length: 2}
        costs |= {self.step_from_end: 3, choose(self.in_prompt, self.tokens, constant(BLANK)): 3}
        costs |= {unwritten: 4, make(k.LT, constant(0), unwritten): 4}
        vote = make(k.MUL, make(k.SIGN, make(k.EQ, self.tokens, constant(commonest))), self.in_prompt)
        costs |= {vote: 3, **{make(k.MOD, POSITION, constant(period)): 3 for period in _PERIODS}}
        for value in filter(None, (self.tokens, numeric)):
            costs |= {self.at(value, index): 3 for index in (self.step, self.step_from_end, _ONE, self.length)}
        return costs
