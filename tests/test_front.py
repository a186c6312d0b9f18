from tprog.front import pareto_front


def front(*points):
    return pareto_front(points, size=lambda point: point[0], error=lambda point: point[1])


def test_it_keeps_by_rising_size_what_beats_everything_smaller():
    assert front((3, 0), (1, 5), (2, 5), (4, 1), (2, 6)) == [(1, 5), (3, 0)]
    assert front() == []


def test_equal_sizes_keep_their_order():
    assert front((1, 2, "first"), (1, 2, "second")) == [(1, 2, "first")]
    assert front((1, 2), (1, 1)) == [(1, 2), (1, 1)]
    assert front((1, 1), (1, 2)) == [(1, 1)]
