"""`SpecialTokens`: those that all of a network's inputs are built around."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from tprog.budget import spend
from tprog.decompiler.networks.network import Case, Network, Query, Words

NextTokens = Callable[[list[Words]], Sequence[str | None]]
"""The answer at the last position of each row."""


@dataclass(frozen=True)
class SpecialTokens:
    """With a `separator`, inputs are a prompt, that token, and a completion whose next tokens are the answers."""

    start: str | None = None  # opens every input, and is never scored
    separator: str | None = None
    end: str | None = None  # the last answer of every completion
    feeds_last: bool = False  # the last answer is in the input too

    @property
    def opening(self) -> Words:
        return () if self.start is None else (self.start,)

    def prompt(self, query: Query) -> Words:
        """The part of an input that is free to vary."""
        return query.tokens[len(self.opening) : None if self.separator is None else query.tokens.index(self.separator)]

    def follows_itself(self, case: Case) -> bool:
        """Whether the completion in the input is the one that the network would write."""
        fed = case.tokens[len(self.opening) + len(self.prompt(case)) + 1 :][: len(case.answer)]
        return fed == case.answer[: len(fed)] and (self.end is None or case.answer[-1] == self.end)

    def completed(self, prompts: Sequence[Words], next_tokens: NextTokens, longest: int) -> list[Query]:
        """Each with its greedy completion, unless that takes more than the `longest` input."""
        rows = [((*self.opening, *prompt, str(self.separator)), 0) for prompt in prompts]
        queries = []
        while rows := [(row, written) for row, written in rows if len(row) <= longest]:
            spend()
            going = []
            for (row, written), token in zip(rows, next_tokens([row for row, _ in rows])):
                longer, count = (row, written) if token is None else ((*row, token), written + 1)
                if token not in (None, self.end):
                    going.append((longer, count))
                elif count and len(longer) - (not self.feeds_last) <= longest:
                    scored = tuple(range(len(longer) - count - 1, len(longer) - 1))
                    queries.append(Query(longer if self.feeds_last else longer[:-1], scored))
            rows = going
        return queries


def special_tokens_of(cases: Sequence[Case], network: Network) -> SpecialTokens:
    if network.compiled is not None:
        return SpecialTokens()
    first = cases[0].tokens[0]
    starts_are_scored = not network.layout.gives_label and any(0 in (case.scored or (0,)) for case in cases)
    is_start = all(case.tokens[0] == first and case.tokens.count(first) == 1 < len(case.tokens) for case in cases)
    special = SpecialTokens(first if is_start and not starts_are_scored else None)
    return _with_completion(special, cases) if network.layout.causal and not network.sets else special


def _with_completion(special: SpecialTokens, cases: Sequence[Case]) -> SpecialTokens:
    spans = [(case, case.scored) for case in cases if case.scored]
    separator = spans[0][0].tokens[spans[0][1][0]] if spans else ""
    if len(spans) < len(cases) or not all(
        case.tokens[at[0]] == separator not in case.tokens[: at[0]] and at[-1] - at[0] == len(at) - 1
        for case, at in spans
    ):
        return special
    matches = [fed == answer for case, at in spans for fed, answer in zip(case.tokens[at[0] + 1 :], case.answer)]
    if 2 * sum(matches) < len(matches):
        return special
    special = replace(special, separator=separator, feeds_last=all(at[-1] < len(case.tokens) - 1 for case, at in spans))
    lasts = Counter(case.tokens[at[-1] + 1] if special.feeds_last else case.answer[-1] for case, at in spans)
    last, count = lasts.most_common(1)[0]
    is_end = 2 * count > len(cases) and any(len(at) > 1 for _, at in spans)
    is_end = is_end and not any(last in special.prompt(case) for case in cases)
    return replace(special, end=last) if is_end else special
