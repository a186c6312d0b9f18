"""Kernels that score many terms against a goal. A *column* is a term's value at each item of the goal."""

from typing import Any

import numpy as np

from tprog.search.kernels.registry import inner, kernel

MAX_VALUES = 64
"""`table_bits` distinguishes this many values of a column. Further ones count as the last."""


@inner
def _number_values(column: Any, cells: Any, numbering: Any, seen: Any, numbers: Any) -> int:
    count = 0
    for i in range(len(cells)):
        value = np.uint16(column[cells[i]])
        if not numbering[value] and count < MAX_VALUES:
            seen[count] = value
            count += 1
            numbering[value] = count
        numbers[i] = (numbering[value] - 1) & (MAX_VALUES - 1)
    for index in range(count):
        numbering[seen[index]] = 0
    return count


@kernel("void(i2[:, ::1], u4[::1], u4[:, :, ::1], i8[::1], f4[:, ::1], f4[:, ::1], u2[::1], f8[:, ::1])")
def table_bits(
    columns: Any, cells: Any, offsets: Any, strides: Any, priors: Any, logs: Any, scratch: Any, out: Any
) -> None:
    """out[column, question]: the bits that an adaptive code spends on the labels, given the column and a context.

    A question's `offsets` say where each cell's context, and its context and label, are counted.
    """
    numbering, seen = scratch[: 1 << 16], scratch[1 << 16 :]
    numbers = seen[MAX_VALUES:]
    counts = numbers[len(cells) :]
    log_total, log_hits = logs[0], logs[1]
    for index in range(len(columns)):
        values = _number_values(columns[index], cells, numbering, seen, numbers)
        for question in range(len(strides)):
            stride, prior = np.uint32(strides[question]), priors[question]
            contexts, labels = offsets[question, 0], offsets[question, 1]
            for i in range(values * strides[question]):
                counts[i] = 0
            total = np.float32(0)
            for i in range(len(cells)):
                base = numbers[i] * stride
                context, label = base + contexts[i], base + labels[i]
                visits, hits = counts[context], counts[label]
                total += log_total[visits] - max(log_hits[hits], prior[i])
                counts[context], counts[label] = visits + 1, hits + 1
            out[index, question] = total


@kernel("void(i2[:, ::1], i2[::1], i2[:, ::1], f8[:, ::1])")
def matched_weight(columns: Any, target: Any, weights: Any, out: Any) -> None:
    """out[column, weighting]: the weight of the cells where the column is the target."""
    for index in range(len(columns)):
        column = columns[index]
        for weighting in range(len(weights)):
            weight, total = weights[weighting], np.int32(0)
            for i in range(len(target)):
                total = np.int32(total + weight[i] * (column[i] == target[i]))
            out[index, weighting] = total


@inner
def _ones(word: Any) -> Any:
    """The number of set bits. LLVM turns this into one instruction."""
    word -= (word >> np.uint64(1)) & np.uint64(0x5555555555555555)
    word = (word & np.uint64(0x3333333333333333)) + ((word >> np.uint64(2)) & np.uint64(0x3333333333333333))
    word = (word + (word >> np.uint64(4))) & np.uint64(0x0F0F0F0F0F0F0F0F)
    return np.int64((word * np.uint64(0x0101010101010101)) >> np.uint64(56))


@inner
def _shared(first: Any, second: Any) -> int:
    count = 0
    for i in range(len(first)):
        count += _ones(first[i] & second[i])
    return count


@kernel("UniTuple(i8, 2)(u8[:, ::1], f8[::1], u8[::1], u8[::1], f8, f8)")
def best_tests(sets: Any, prices: Any, good: Any, bad: Any, worth: float, penalty: float) -> tuple[int, int]:
    """The test that best completes a rule, and the one that best narrows it (FOIL's gain) while still impure.

    Each is twice the index of its bit set, plus one if negated, or -1 if there is none.
    """
    all_good, all_bad = _shared(good, good), _shared(bad, bad)
    before = np.log2((all_good + 1e-9) / (all_good + all_bad))
    final, narrowing, best_value, best_gain = -1, -1, -10.0, 0.0
    for index in range(len(sets)):
        kept, mistaken = _shared(sets[index], good), _shared(sets[index], bad)
        for negated in range(2):
            price = prices[index] + negated
            if kept * worth - penalty * mistaken - price > best_value:
                final, best_value = 2 * index + negated, kept * worth - penalty * mistaken - price
            if -kept * before - price > best_gain:
                gain = kept * (np.log2(kept / (kept + mistaken + 1)) - before) - price
                if gain > best_gain:
                    narrowing, best_gain = 2 * index + negated if mistaken else -1, gain
            kept, mistaken = all_good - kept, all_bad - mistaken
    return final, narrowing
