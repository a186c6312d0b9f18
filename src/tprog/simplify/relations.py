"""Finding the relation that is nearest to a table of pairs."""

from collections import Counter
from collections.abc import Mapping, Sequence

from tprog.budget import spend
from tprog.program import Pairs, Relation, Value
from tprog.program.expressions import Comparison
from tprog.program.kinds import NUMBER, Kinds, can_order
from tprog.simplify.facts import MAX_CELLS


def ranked_relations(
    predicate: Pairs, keys: Sequence[Value], queries: Sequence[Value], kinds: Mapping[str, Kinds]
) -> list[tuple[int, Relation]]:
    """Well-typed relations, each with the number of cases that it gets wrong, best and plainest first."""
    candidates = [Relation(predicate.keys, predicate.queries, *form) for form in _forms(predicate, kinds)]
    spend(1e-6 * len(candidates) * min(MAX_CELLS, len(keys) * len(queries)))
    if len(keys) * len(queries) > MAX_CELLS:
        possible = set(keys)
        wanted = {pair for pair in predicate.pairs if pair[0] in possible}
        return [(len(wanted ^ {(query, query) for query in queries if query in possible}), candidates[0])]
    cases = [(key, query, predicate.holds(key, query)) for key in keys for query in queries]
    wrong = [sum(relation.holds(key, query) != holds for key, query, holds in cases) for relation in candidates]
    return sorted(zip(wrong, candidates), key=lambda ranked: ranked[0])


def _forms(predicate: Pairs, kinds: Mapping[str, Kinds]) -> list[tuple[Comparison, int]]:
    compared = kinds[predicate.keys] | kinds[predicate.queries]
    forms: list[tuple[Comparison, int]] = [("==", 0), ("!=", 0)]
    if can_order(compared):
        forms += [(comparison, 0) for comparison in ("<", ">", "<=", ">=")]
    if compared <= NUMBER:
        gaps = Counter(k - q for k, q in predicate.pairs if isinstance(k, int) and isinstance(q, int))
        if gaps:
            forms += [("==", gaps.most_common(1)[0][0]), ("<=", max(gaps)), (">=", min(gaps))]
    return list(dict.fromkeys(forms))
