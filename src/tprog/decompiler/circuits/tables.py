"""A table from the token that a program has found to the model's answer, with rows for tokens that no prompt had."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from statistics import mode
from typing import Any, NamedTuple

from tprog.decompiler.circuits.evidence import Evidence, outputs
from tprog.decompiler.circuits.model import Ids, Prompt, members
from tprog.decompiler.circuits.token_classes import Vocabulary
from tprog.program import BLANK, Lookup, Map, Program, Variable, WordClass
from tprog.program.expressions import table_of
from tprog.program.values import value_of

ANSWER = "answer"
_FRAMES_TRIED, _KEYS_TRIED, _PRICE = 6, 12, 0.04  # the share of those keys that one more token after the gap must gain
_TOKENS_A_FRAME = (12_000, 3000, 3000)  # that the model reads in each of the best frames, from the gap on
_TOKENS_A_KEY = 3  # what a prompt costs beside the tokens after its gap
_LEAD = 2  # tokens before the gap
_UNLIKE_WEIGHT, _GENERIC = 0.3, 0.1  # of a token that is like no answer, unless that share of the keys bring it


class Frame(NamedTuple):
    """A given prompt with a gap where its key was."""

    before: Ids
    after: Ids

    def filled(self, tokens: Iterable[int]) -> list[Prompt]:
        return [Prompt((*self.before, token, *self.after)) for token in tokens]


def rows_of(pointer: Program, given: Evidence) -> dict[str, str]:
    """For each token that the pointer gives, the model's commonest answer."""
    labels = defaultdict(list)
    for key, reply in zip(outputs(pointer, given.batch), given.replies):
        labels[key].append(reply.label)
    return {key: mode(some) for key, some in labels.items() if key is not None}


def with_table(pointer: Program, rows: Mapping[str, str], has_default: bool = False) -> Program:
    keys, cells = (Variable(str(pointer.output)),), {(value_of(key),): value_of(label) for key, label in rows.items()}
    table = table_of(keys, cells) if has_default else Lookup(keys, tuple(cells.items()), BLANK)
    return replace(pointer, operations=(*pointer.operations, Map(ANSWER, table)), output=ANSWER)


def pointer_of(program: Program) -> Program | None:
    """If the answer is a table of one variable, the program that gives that."""
    match program.operations[-1:]:
        case [Map(program.output, Lookup((Variable(key),)))]:
            return replace(program, operations=program.operations[:-1], output=key)
    return None


def with_whole_table(pointer: Program, vocabulary: Vocabulary) -> Program:
    """The model is asked the row of each token in the keys' class. Those that it has no answer for leave the class."""
    model, given = vocabulary.model, vocabulary.given
    rows = rows_of(pointer, given)
    keys, keys_by_label = model.ids(rows), Counter(rows.values())
    flags = (step for step in pointer.operations if isinstance(step, WordClass) and all(map(step.classify, rows)))
    flag = next(flags, None)
    unlisted = [token for token in (model.ids(flag.classes[1]) if flag else vocabulary.like(keys)) if token not in keys]

    # If no answer came from one key alone, other keys are unlikely to bring a new one.
    is_closed, known = min(keys_by_label.values()) > 1, model.ids(members(*keys_by_label))
    answers = set(known if is_closed else vocabulary.like(known))
    votes = defaultdict[int, Any](Counter)
    for frame, tokens in zip(
        _frames(pointer, rows, vocabulary, known * is_closed), _TOKENS_A_FRAME * (len(keys_by_label) > 1)
    ):
        asked = unlisted[: tokens // (_TOKENS_A_KEY + len(frame.after))]
        replies = model.ask(frame.filled(asked))
        brought = Counter(token for reply in replies for token in reply.likeliest)
        for key, reply in zip(asked, replies):
            for token, chance in reply.likeliest.items():
                is_own = not is_closed and brought[token] < _GENERIC * len(asked)
                if token != key and (token in answers or is_own):
                    votes[key][token] += chance * (1 if token in answers else _UNLIKE_WEIGHT)

    labels = sorted(keys_by_label, key=len)
    for key, counts in votes.items():
        answer = model.texts[max(counts, key=counts.get)]
        rows[model.texts[key]] = next((label for label in labels if answer in members(label)), answer)
    if flag and votes:
        confirmed = {*rows, *model.words(given.counts)}
        kept = replace(flag, classes=((), tuple(word for word in flag.classes[1] if word in confirmed)))
        pointer = replace(pointer, operations=tuple(kept if step is flag else step for step in pointer.operations))
    return with_table(pointer, rows, has_default=is_closed or len(labels) == 1)


def _frames(pointer: Program, rows: Mapping[str, str], vocabulary: Vocabulary, only: Ids) -> Sequence[Frame]:
    """First those in which the model gives the known rows, as its choice among the `only` answers, if there are any.

    Only the tokens from the gap on are paid for each time. Each is tried without its beginning too, which
    may agree with its own key alone, and without its end.
    """
    model, given, kinds = vocabulary.model, vocabulary.given, dict[tuple[int, Ids], Frame]()
    for reply, key in zip(given.replies, outputs(pointer, given.batch)):
        if key is not None and reply.tokens.count(key) == 1 and reply.agrees(rows[key]):
            ids, at = reply.prompt.ids, reply.tokens.index(key)
            kinds.setdefault((len(ids) - at, ids[at - 1 : at] + ids[at + 1 : at + 2]), Frame(ids[:at], ids[at + 1 :]))
    tried = model.ids(rows)[:_KEYS_TRIED]

    def loss(frame: Frame) -> float:
        likeliest = (reply.likeliest for reply in model.ask(frame.filled(tried)))
        tops = model.words(max(some, key=only.__contains__) for some in likeliest)
        right = sum(top in members(rows[key]) for key, top in zip(model.words(tried), tops))
        return _PRICE * len(frame.after) - right / len(tried)

    frames = [kinds[kind] for kind in sorted(kinds)[:_FRAMES_TRIED]]
    shorter = (part for before, after in frames for part in (Frame(before[-_LEAD:], after), Frame(before, ())))
    return sorted(dict.fromkeys([*frames, *shorter]), key=loss)
