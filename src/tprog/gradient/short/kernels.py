# mypy: ignore-errors
"""The parts of a slot of `model.py` and their gradients, for one example and sixteen models, each in a lane.

A variable is a matrix of [position, code]. `at` is the example's (positions, codes, code of 0, first ordered code), and
a name that begins with `d_` is the gradient of the rest of it.
"""

from tprog.gradient.cpu.lanes import LANES, add_to, called, corner, filled, inlined, restrided, transposed
from tprog.gradient.short.blueprint import MARK_CODES

_BLANK = 0  # its code


@called
def clear(matrix, rows, columns):
    for i in range(rows):
        for j in range(columns):
            matrix[i, j] = 0


@inlined
def dot(left, i, right, j, first, end):
    total = filled(0)
    for code in range(first, end):
        total += left[i, code] * right[j, code]
    return total


@called
def multiply(out, left, right, shape, adds):
    """Puts left @ right in `out`, or adds it. Its blocks are smaller than in `cpu/kernels.py`, as its matrices are."""
    rows, depth, columns = shape
    for i in range(0, rows, 2):
        b = min(i + 1, rows - 1)
        for j in range(0, columns, 2):
            x, ij, ix, bj, bx = min(j + 1, columns - 1), filled(0), filled(0), filled(0), filled(0)
            if adds:
                ij, ix, bj, bx = out[i, j], out[i, x], out[b, j], out[b, x]
            for r in range(depth):
                ij, ix = ij + left[i, r] * right[r, j], ix + left[i, r] * right[r, x]
                bj, bx = bj + left[b, r] * right[r, j], bx + left[b, r] * right[r, x]
            out[i, j], out[i, x], out[b, j], out[b, x] = ij, ix, bj, bx


@called
def related(out, query, parts, turned, at):
    """Adds the chance that a key with each code is in the relation, ties apart; or `turned`, its transpose."""
    size, codes, zero, ordered = at
    less, greater, below, above = parts[0, 2 + turned], parts[0, 3 - turned], parts[0, 5 + turned], parts[0, 6 - turned]
    equal, tied = parts[0, 1], parts[0, 1] + parts[0, 4]
    for i in range(size):
        always = filled(0)
        for code in range(codes):
            always += query[i, code]
        always *= parts[0, 0]
        for code in range(ordered):
            add_to(out, i, code, always + equal * query[i, code])
        for first, end in ((ordered, zero), (zero, codes)):
            higher, lower = filled(0), filled(0)
            for code in range(first, end):
                higher += query[i, code]
            for code in range(first, end):
                higher -= query[i, code]
                add_to(out, i, code, always + tied * query[i, code] + less * higher + greater * lower)
                lower += query[i, code]
        for code in range(zero, codes - 1):
            add_to(out, i, code, below * query[i, code + 1])
            add_to(out, i, code + 1, above * query[i, code])


@called
def related_backward(d_parts, d_out, query, at):
    size, codes, zero, ordered = at
    always = equal = less = greater = tied = below = above = filled(0)
    for i in range(size):
        for code in range(codes):
            always += d_out[i, code]
        equal += dot(d_out, i, query, i, 0, ordered)
        tied += dot(d_out, i, query, i, ordered, codes)
        for first, end in ((ordered, zero), (zero, codes)):
            lower, d_lower = filled(0), filled(0)
            for code in range(first, end):
                less += d_lower * query[i, code]
                greater += d_out[i, code] * lower
                lower, d_lower = lower + query[i, code], d_lower + d_out[i, code]
        below += dot(d_out, i, corner(query, 0, 1), i, zero, codes - 1)
        above += dot(corner(d_out, 0, 1), i, query, i, zero, codes - 1)
    for part, gradient in enumerate((always, equal + tied, less, greater, tied, below, above)):
        add_to(d_parts, 0, part, gradient)


@called
def compare(holds, wanted, query, key, parts, at):
    """holds[query, key]. `wanted` keeps what each query asks of a key."""
    size, codes = at[:2]
    clear(wanted, size, codes)
    related(wanted, query, parts, 0, at)
    multiply(holds, wanted, transposed(key), (size, codes, size), False)
    for i in range(size):
        for j in range(i + 1):
            add_to(holds, i, j, parts[0, 7] * dot(query, i, key, j, 0, codes))


@called
def compare_backward(d_holds, wanted, query, key, parts, d_query, d_key, d_parts, spare, at):
    size, codes = at[:2]
    multiply(spare, d_holds, key, (size, size, codes), False)
    multiply(d_key, transposed(d_holds), wanted, (size, size, codes), True)
    related(d_query, spare, parts, 1, at)
    related_backward(d_parts, spare, query, at)
    for i in range(size):
        for j in range(i + 1):
            weight, equal = parts[0, 7] * d_holds[i, j], filled(0)
            for code in range(codes):
                equal += query[i, code] * key[j, code]
                add_to(d_query, i, code, weight * key[j, code])
                add_to(d_key, j, code, weight * query[i, code])
            add_to(d_parts, 0, 7, d_holds[i, j] * equal)


@inlined
def _counts_so_far(counts, match, i, size):
    """counts[j, c]: the chance that c of the keys up to j match."""
    counts[0, 0] = 1
    for j in range(1, size):
        moved = filled(0)
        for c in range(j):
            moving = counts[j - 1, c] * match[i, j]
            counts[j, c], moved = counts[j - 1, c] - moving + moved, moving
        counts[j, j] = moved


@called
def count(out, match, spare, at):
    size, _, zero, _ = at
    for i in range(size):
        _counts_so_far(spare, match, i, size)
        for c in range(size):
            out[i, zero + c] = spare[size - 1, c]


@called
def count_backward(d_out, match, d_match, spare, at):
    size, later = at[0], corner(d_out, 0, at[2])
    for i in range(size):
        _counts_so_far(spare, match, i, size - 1)
        for j in range(size - 1, 0, -1):
            gradient = filled(0)
            for c in range(j):
                step = later[i, c + 1] - later[i, c]
                gradient += spare[j - 1, c] * step
                add_to(later, i, c, match[i, j] * step)
            add_to(d_match, i, j, gradient)


@inlined
def _key_at(rank, i, size):
    """The key that query i tries at this rank, or 0 for none: i - 1, i + 1, i - 2, …, and i itself last."""
    j = i if rank == 2 * size else i + (rank // 2 + 1) * (2 * (rank % 2) - 1)
    return j if 0 < j < size else 0


@inlined
def _attention(chosen, unmatched, match, size):
    for i in range(size):
        rest = filled(1)
        for rank in range(2 * size + 1):
            j = _key_at(rank, i, size)
            if j > 0:
                chosen[i, j], unmatched[i, j] = rest * match[i, j], rest
                rest -= chosen[i, j]
        chosen[i, 0] = rest


@called
def nearest(out, match, value, spare, at):
    size, codes = at[:2]
    _attention(spare, corner(spare, size, 0), match, size)
    multiply(out, spare, value, (size, size, codes), False)


@called
def nearest_backward(d_out, match, value, d_match, d_value, spare, at):
    size, codes = at[:2]
    unmatched = corner(spare, size, 0)
    _attention(spare, unmatched, match, size)
    multiply(d_value, transposed(spare), d_out, (size, size, codes), True)
    multiply(spare, d_out, transposed(value), (size, codes, size), False)
    for i in range(size):
        otherwise = spare[i, 0]
        for rank in range(2 * size, -1, -1):
            j = _key_at(rank, i, size)
            if j > 0:
                add_to(d_match, i, j, unmatched[i, j] * (spare[i, j] - otherwise))
                otherwise += match[i, j] * (spare[i, j] - otherwise)


@inlined
def _by_rank(variable, greatest, at):
    """Its ordered codes, the best first."""
    if greatest:
        return transposed(restrided(transposed(corner(variable, 0, at[1] - 1)), -LANES))
    return corner(variable, 0, at[3])


@inlined
def _reaching(reaches, value, size, ranks):
    """reaches[j, rank]: the chance that the value at j is of this rank or a better one."""
    for j in range(1, size):
        total = filled(0)
        for rank in range(ranks):
            reaches[j, rank] = total = total + value[j, rank]


@called
def extreme(out, match, value, greatest, spare, at):
    size, ranks, ranked = at[0], at[1] - at[3], _by_rank(out, greatest, at)
    _reaching(spare, _by_rank(value, greatest, at), size, ranks)
    for i in range(size):
        before = filled(1)
        for rank in range(ranks):
            none = filled(1)
            for j in range(1, size):
                none -= none * match[i, j] * spare[j, rank]
            ranked[i, rank], before = before - none, none
        out[i, _BLANK] = before


@called
def extreme_backward(d_out, match, value, greatest, d_match, d_value, spare, at):
    size, ranks, d_ranked = at[0], at[1] - at[3], _by_rank(d_out, greatest, at)
    d_reaches, before = corner(spare, size, 0), corner(spare, 2 * size, 0)
    _reaching(spare, _by_rank(value, greatest, at), size, ranks)
    clear(d_reaches, size, ranks)
    for i in range(size):
        for rank in range(ranks):
            none = filled(1)
            for j in range(1, size):
                before[0, j] = none
                none -= none * match[i, j] * spare[j, rank]
            after = d_ranked[i, rank] - (d_ranked[i, rank + 1] if rank + 1 < ranks else d_out[i, _BLANK])
            for j in range(size - 1, 0, -1):
                add_to(d_match, i, j, after * before[0, j] * spare[j, rank])
                add_to(d_reaches, j, rank, after * before[0, j] * match[i, j])
                after -= after * match[i, j] * spare[j, rank]
    for j in range(1, size):
        total = filled(0)
        for rank in range(ranks - 1, -1, -1):
            total += d_reaches[j, rank]
            add_to(_by_rank(d_value, greatest, at), j, rank, total)


@called
def difference(out, query, key, at):
    size, codes, zero, _ = at
    for i in range(size):
        out[i, _BLANK] = 1
        for a in range(zero, codes):
            for b in range(zero, codes):
                add_to(out, i, zero + max(a - b, 0), query[i, a] * key[i, b])
        for code in range(zero, codes):
            add_to(out, i, _BLANK, 0 - out[i, code])


@called
def difference_backward(d_out, query, key, d_query, d_key, at):
    size, codes, zero, _ = at
    for i in range(size):
        for a in range(zero, codes):
            for b in range(zero, codes):
                gradient = d_out[i, zero + max(a - b, 0)] - d_out[i, _BLANK]
                add_to(d_query, i, a, gradient * key[i, b])
                add_to(d_key, i, b, gradient * query[i, a])


@inlined
def truth(variable, j, zero):
    """The chance that it is neither a mark nor 0."""
    false = variable[j, zero]
    for code in range(MARK_CODES):
        false += variable[j, code]
    return 1 - false


@inlined
def truth_backward(d_variable, j, d_false, zero):
    add_to(d_variable, j, zero, d_false)
    for code in range(MARK_CODES):
        add_to(d_variable, j, code, d_false)
