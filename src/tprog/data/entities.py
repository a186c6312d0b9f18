"""Entity tags: the spans that they mark, and precision, recall and F1 as conlleval and as strict IOB2 count them."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import chain
from typing import Any

OUTSIDE = "O"

Tags = Sequence[str | None]
Span = tuple[str, int, int]
"""An entity's type, its first position and the position after its last."""

Spelling = str
"""A pattern for the tags inside entities. Its groups are the `edge`, such as `B`, and the `type`."""

_EDGES = ("[BIMELSUW]", "[bimelsuw]", "(?i:begin|inside|middle|end|last|single|unit)")
_USUAL = f"(?P<edge>{_EDGES[0]})-(?P<type>.+)"
_TYPED = [
    form.format(edge=f"(?P<edge>{edge})", mark=mark, type="(?P<type>.+)")
    for form in ("{edge}{mark}{type}", "{type}{mark}{edge}")
    for edge in _EDGES
    for mark in ("-", "_", r"\.", ":", "/")
]
_BARE = [f"(?P<edge>{edge})(?P<type>)" for edge in _EDGES]
_BARE_TYPE = "entity"
_TYPES_ALONE = "(?P<edge>)(?P<type>[A-Za-z][A-Za-z_-]+)"  # `PER` and `O`: each run of one type is an entity
_USUAL_TYPES = {"per", "person", "loc", "location", "org", "organization", "organisation"}
_OUTSIDE_NAMES = {"o", "out", "outside", "other", "0", "_", "-"}
_SCHEMES = ("BIES", "BMES", "BILU", "BMEW", "BIEW")
_OPENING = "BSUW"
_CLOSING = "ELSUW"


@lru_cache(maxsize=10_000)
def _parsed(tag: str | None, spelling: Spelling) -> tuple[str, str] | None:
    """The tag's edge as a capital letter, and its type; or None, outside entities."""
    match = None if tag is None else re.fullmatch(spelling, tag)
    return (match["edge"][:1].upper() or "I", match["type"] or _BARE_TYPE) if match else None


def is_entity_tag(label: str) -> bool:
    """Whether the label is `O`, or has the usual spelling, as `B-PER` does."""
    return label == OUTSIDE or _parsed(label, _USUAL) is not None


def spelling_of(labels: Iterable[str | None]) -> Spelling | None:
    """The one spelling in which all the labels mark spans: `B-PER`, `B_PER`, `PER-B`, a bare `B` and so on."""
    distinct = set(filter(None, labels))
    outside = {label for label in distinct if label.lower() in _OUTSIDE_NAMES}
    inside = distinct - outside
    if not inside or len(outside) > 1 or any(map(str.isdecimal, inside)):  # numbers need no pattern compiled
        return None
    for spelling in _TYPED + _BARE:
        edges = {parsed[0] if (parsed := _parsed(label, spelling)) else "" for label in inside}
        if "" not in edges and _marks_spans(spelling, edges, set(map(str.upper, outside))):
            return spelling
    named = outside == {OUTSIDE} and not _USUAL_TYPES.isdisjoint(map(str.lower, inside))
    plain = all(_parsed(label, _TYPES_ALONE) and not is_entity_tag(label) for label in inside)
    return _TYPES_ALONE if named and plain else None


def _marks_spans(spelling: Spelling, edges: set[str], outside: set[str]) -> bool:
    """The less usual a spelling is, the more it must show: `E` and `O` may well be even and odd."""
    continued = "B" in edges and not edges.isdisjoint("IEL")
    if spelling in _BARE:
        in_scheme = any(map(edges.issubset, _SCHEMES)) and all(name[0] == OUTSIDE for name in outside)
        return in_scheme and "B" in edges and (continued or bool(outside))
    return continued or outside == {OUTSIDE} or (spelling == _USUAL and ("B" in edges or not outside))


def are_entity_tags(labels: Iterable[str | None]) -> bool:
    return spelling_of(labels) is not None


def typed_spelling_of(labels: Iterable[str | None]) -> Spelling | None:
    """As `spelling_of`, but only if each tag has an edge and a type. Others could be a sequence's own symbols."""
    spelling = spelling_of(labels)
    return spelling if spelling in _TYPED else None


def spans(tags: Tags, spelling: Spelling = _USUAL) -> list[Span]:
    """The entities in IOB1, IOB2, BIOES, BMES or BILOU tags. As in conlleval, a stray `I-` opens one."""
    found: list[Span] = []
    open_type = None
    for position, tag in enumerate(tags):
        if tag == OUTSIDE or (parsed := _parsed(tag, spelling)) is None:
            open_type = None
            continue
        edge, kind = parsed
        if edge in _OPENING or kind != open_type:
            found.append((kind, position, position + 1))
        else:
            found[-1] = (kind, found[-1][1], position + 1)
        open_type = None if edge in _CLOSING else kind
    return found


def beyond_iob(labels: Iterable[str | None], spelling: Spelling) -> bool:
    """Whether any of the labels marks an end, a middle or an entity of one token."""
    return any((parsed := _parsed(label, spelling)) and parsed[0] not in "BI" for label in labels)


def to_iob2(tags: Tags, spelling: Spelling = _USUAL) -> tuple[str | None, ...]:
    """The same entities, each starting with `B-`. An `I-` after an unscored position may continue one, and stays."""
    rewritten = list(tags)
    for kind, start, end in spans(tags, spelling):
        after_unscored = start > 0 and tags[start - 1] is None and _parsed(tags[start], spelling) == ("I", kind)
        for position in range(start, end):
            edge = "Inside" if position > start or after_unscored else "Begin"
            rewritten[position] = _with_edge(str(tags[position]), edge, spelling)
    return tuple(rewritten)


@lru_cache(maxsize=10_000)
def _with_edge(tag: str, edge: str, spelling: Spelling) -> str:
    """The tag with another edge, which is a letter or a word, in either case, as its own was."""
    match = re.fullmatch(spelling, tag)
    assert match is not None
    old = match["edge"]
    new = edge[0] if len(old) == 1 else edge
    cased = new.upper() if old.isupper() else new.lower() if old.islower() else new
    return tag[: match.start("edge")] + cased + tag[match.end("edge") :]


def entity_scores(predictions: Iterable[Tags], answers: Iterable[Tags]) -> dict[str, Any]:
    """An entity is right when its type and both of its ends are. Unscored positions are outside any entity.

    If the answers are IOB2, `strict` has the scores of seqeval's strict mode, where a stray `I-` opens no entity.
    """
    answers = list(answers)
    labels = set(chain(*answers))
    spelling = spelling_of(labels) or _USUAL

    def entities(sentences: Iterable[Tags]) -> dict[tuple[str, int, int, int], bool]:
        """Each span with its sentence's number, and whether it has a tag that begins it."""
        return {
            (*span, number): _parsed(tags[span[1]], spelling) == ("B", span[0])
            for number, tags in enumerate(sentences)
            for span in spans(tags, spelling)
        }

    scored = ([tag and guess for guess, tag in zip(*pair)] for pair in zip(predictions, answers, strict=True))
    found, wanted = entities(scored), entities(answers)
    scores = _summary(found, wanted)
    if all(wanted.values()) and not beyond_iob(labels, spelling):
        scores["strict"] = _summary((span for span in found if found[span]), wanted)
    scores["by_type"] = {
        kind: _summary(*([span for span in side if span[0] == kind] for side in (found, wanted)))
        for kind in sorted({span[0] for span in found | wanted})
    }
    return scores


def _summary(*sides: Iterable[object]) -> dict[str, Any]:
    found, wanted = map(set, sides)
    right = len(found & wanted)
    return {
        "precision": right / max(1, len(found)),
        "recall": right / max(1, len(wanted)),
        "f1": 2 * right / max(1, len(found) + len(wanted)),
        "support": len(wanted),
    }
