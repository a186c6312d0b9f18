"""The facts that every operation states of itself, and that all back ends share."""

from abc import ABC, abstractmethod
from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Literal, Self

from tprog.program.domains import Domain
from tprog.program.expressions import Constant, Expression, Variable, call
from tprog.program.kinds import Kinds
from tprog.program.selectors import Predicate
from tprog.program.values import Value

TOKENS = "tokens"
POSITIONS = "positions"
IS_START = call("==", Variable(POSITIONS), Constant(0))

Sublayer = Literal["embedding", "attention", "mlp"]


@dataclass(frozen=True)
class Read:
    """One use of a variable by an operation, to compute its result at one position."""

    variable: str
    where: Literal["same position", "any token", "any position"]  # "any position" includes position 0
    carried: bool = True  # False if the value only decides which positions are read, as keys and queries do


@dataclass(frozen=True)
class BaseOperation(ABC):
    name: str  # of the variable that it writes

    sublayer: ClassVar[Sublayer]  # the part of a transformer that computes it

    @property
    @abstractmethod
    def reads(self) -> tuple[Read, ...]:
        """The variables that it reads, and where."""

    @property
    @abstractmethod
    def parts(self) -> tuple[Expression | Predicate, ...]:
        """The expressions and predicates that it holds. Their tables can tie a program to a length limit."""

    @property
    @abstractmethod
    def size(self) -> int:
        """How much there is to read: 1, plus 1 for each table row or word that it lists."""

    @abstractmethod
    def with_inputs(self, names: Mapping[str, str]) -> Self:
        """The same operation, reading `names[old]` in place of each variable `old` that is listed there."""

    @abstractmethod
    def kinds(self, kinds: Mapping[str, Kinds]) -> Kinds:
        """The types of its results, given those of its inputs. Raises `TprogError` if the inputs do not suit it."""

    @abstractmethod
    def domain(self, domains: Mapping[str, Domain], marks: Iterable[Value]) -> Domain:
        """A superset of its results, given the inputs' domains and the marks that can occur among the tokens."""

    @abstractmethod
    def grows(self, growing: Container[str]) -> bool:
        """Whether longer inputs bring ever more distinct results, given the variables of which that is true."""

    @cached_property
    def inputs(self) -> tuple[str, ...]:
        """The distinct variables that it reads."""
        return tuple(dict.fromkeys(read.variable for read in self.reads))
