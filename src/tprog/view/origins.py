"""In words, which of a refined program's operations were trained, edited and added."""

from tprog.program.ranking import Ranked, Ranking
from tprog.view.wording import visible

_DEEDS = {"added": "added", "edited": "edited", "trained": "left as trained"}


def source_text(ranked: Ranked) -> str:
    """`attn_0_1, edited`"""
    return visible(", ".join(filter(None, (ranked.module, ranked.origin)))) or "-"


def origins_text(ranking: Ranking | None) -> str:
    """The operations of each origin, the most needed first. Empty unless the program was refined."""
    operations = ranking.operations if ranking else ()
    if not any(ranked.origin for ranked in operations):
        return ""
    groups = {deed: [each.name for each in operations if each.origin == origin] for origin, deed in _DEEDS.items()}
    parts = (
        f"{deed} {len(names)} ({visible(', '.join(names))})" if names else f"{deed} none"
        for deed, names in groups.items()
    )
    return "Of its operations, refinement {}, {}, and {}.".format(*parts)


def origin_note(ranking: Ranking) -> str:
    note = "An edited operation's table or inputs changed in refinement, so its values are not the trained model's."
    return note if any(ranked.origin == "edited" for ranked in ranking.operations) else ""
