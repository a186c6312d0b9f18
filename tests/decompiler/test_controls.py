"""Networks built by hand, in each of which one control alone stands between a variable and `used`."""

from itertools import product

import pytest
import torch
from torch import nn

from tprog.decompiler.mechanism import alignment, variables
from tprog.decompiler.mechanism.probe import Probe
from tprog.decompiler.mechanism.sites import Site
from tprog.decompiler.mechanism.variables import VariableTester
from tprog.decompiler.networks.network import Network, Query
from tprog.program import POSITIONS, TOKENS, Constant, Copy, Layout, Map, Program, Relation, Sum, Variable, call
from tprog.progress import Monitor
from tprog.store.controls import ACCURACY, CONTROLS, Control
from tprog.training.devices import seeded

SIZE, WIDTH = 6, 32  # of the vocabulary, and of a stream of which a random subspace holds little
EARLIER = Relation(POSITIONS, POSITIONS, "<")
PREVIOUS = Copy("previous", EARLIER, TOKENS)


@pytest.fixture(autouse=True)
def short_searches(monkeypatch):
    """In these networks a probe's first guess is right, or nothing is."""
    monkeypatch.setattr(alignment, "_STEPS_A_ROUND", 3)
    monkeypatch.setattr(variables, "_PAIRS", (200, 120, 200))


class Step(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, stream):
        return self.function(stream)


class Block(nn.Module):
    """Without an MLP, its only site is its end."""

    def __init__(self, attention, mlp):
        super().__init__()
        self.attention, self.mlp = (Step(attention), mlp) if mlp else (attention, nn.Identity())

    def forward(self, ids):
        return self.mlp(self.attention(ids[..., 0].long()).float())


class Built(nn.Module):
    """`attention` makes the stream from the ids, and `scores` the logits from that. Untrained, it always says 0."""

    def __init__(self, attention, scores, mlp=None, size=SIZE, has_weights=True):
        super().__init__()
        self.size, self.scores, self.blocks = size, scores, nn.ModuleList([Block(attention, mlp)])
        self.gain = nn.Parameter(torch.tensor([[5.0]]), requires_grad=False) if has_weights else 5.0

    def reset_parameters(self):
        for weight in self.parameters():
            weight.zero_()

    def forward(self, ids):
        return self.gain * self.scores(self.blocks[0](ids[..., None].float())) + hot(0 * ids, self.size)


def hot(ids, size=SIZE):
    return nn.functional.one_hot(ids.long(), size).float()


def back(cells):
    """What the previous position holds."""
    return cells.roll(1, 1)


def first(stream):
    return stream[..., :SIZE]


def nearest(numbers):
    return -(numbers[..., None] - torch.arange(SIZE)).abs()


def reduced(name, function, source, number):
    return Map(name, call(function, Variable(source), Constant(number)))


def examined(module, *operations, length=3, answer="last", rows=None, seconds=60):
    names = list(map(str, range(module.size)))
    layout = Layout(answer, answer == "last")
    network = Network(module, list(range(module.size)), names, layout, length)
    program = Program(operations, operations[-1].name, tuple(range(module.size)), length, layout)
    cases = network.answer([Query(tokens) for tokens in rows or product(names, repeat=length)])
    assert program.output_slots([case.tokens for case in cases]) == [list(case.answer) for case in cases]
    with seeded(0):
        findings = VariableTester(program, network, cases, 0).findings(Monitor().within(seconds))
    return {finding.name: finding for finding in findings}


def plain(**settings):
    return Built(lambda ids: hot(back(ids), WIDTH), first, **settings)


def without_weights():
    return examined(plain(has_weights=False), PREVIOUS)["previous"]


def in_a_site_of_one_dimension():
    return examined(Built(lambda ids: back(ids)[..., None], lambda x: nearest(x[..., 0])), PREVIOUS)["previous"]


def with_token(*parts):
    """A stream of these parts, and then of the token itself, from which the scores can read another position's."""
    return lambda ids: torch.cat([*(part(ids) for part in parts), torch.zeros(*ids.shape, WIDTH), ids[..., None]], -1)


def on_a_dormant_path():
    """Two copies cancel, and the answer comes by another kind."""

    def scores(stream):
        return hot(back(stream[..., -1]).round().clamp(0, 5)) + 3 * (stream[..., :6] - stream[..., 6:12] * 100)

    copies = with_token(lambda ids: hot(back(ids)), lambda ids: hot(back(ids)) / 100)
    return examined(Built(copies, scores), PREVIOUS)["previous"]


def for_some_inputs_only():
    """After a 0 or a 1, the answer comes by another kind."""

    def scores(stream):
        token = back(stream[..., -1:])
        return torch.where(back(token) < 2, nearest(token[..., 0]), first(stream))

    return examined(Built(with_token(lambda ids: hot(back(ids))), scores), PREVIOUS)["previous"]


def with_a_side_effect():
    """The number holds a trace of an earlier token. A trace that does not fit spoils an answer that should stay."""

    def scores(stream):
        token = back(stream[..., -1])
        offset = (stream[..., 0] - token - back(token) / 50).abs()
        return nearest(torch.where((offset > 0.01) & (offset < 0.5), (token + 1) % SIZE, stream[..., 0]))

    number = with_token(lambda ids: (back(ids) + back(back(ids)) / 50)[..., None])
    return examined(Built(number, scores), PREVIOUS)["previous"]


def among_all_that_it_is_computed_from():
    """The number is made of two tokens, and only the scores take it apart."""
    number = with_token(lambda ids: (back(ids) + SIZE * back(back(ids)))[..., None])
    return examined(Built(number, lambda stream: nearest((stream[..., 0] + 0.5) % SIZE - 0.5)), PREVIOUS)["previous"]


def as_what_a_later_map_keeps():
    halved = Built(lambda ids: hot(back(ids) // 2, WIDTH), first)
    return examined(halved, PREVIOUS, reduced("half", "//", "previous", 2))["previous"]


def as_its_own_input():
    late = Built(with_token(lambda ids: back(ids)[..., None]), lambda stream: nearest((stream[..., 0] - 0.5) / 2))
    return examined(late, PREVIOUS, reduced("half", "//", "previous", 2), reduced("same", "+", "half", 0))["same"]


def beside_a_path_for_another_position():
    """Each of two positions answers with the other's class, and has a dormant path for its own."""

    def attention(ids):
        return torch.cat([hot(back(ids) % 8, 8), hot(ids % 8, 8), hot(ids % 8, WIDTH) / 10], -1)

    def scores(stream):
        return nn.functional.pad(stream[..., :8] + 3 * (stream[..., 8:16] - 10 * stream[..., 16:24]), (0, 16))

    other = Copy("other", Relation(POSITIONS, POSITIONS, "!="), "class")
    operations = reduced("class", "%", TOKENS, 8), other
    return examined(Built(attention, scores, size=24), *operations, length=2, answer="each")["other"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("control", "finding"),
    [
        (ACCURACY, for_some_inputs_only),
        (CONTROLS["unchanged"], with_a_side_effect),
        (CONTROLS["explained"], among_all_that_it_is_computed_from),
        (CONTROLS["values_read"], as_what_a_later_map_keeps),
        (CONTROLS["inputs_read"], as_its_own_input),
        (CONTROLS["whole_site_effect"], on_a_dormant_path),
        (CONTROLS["random_subspace"], in_a_site_of_one_dimension),
        (CONTROLS["untrained"], without_weights),
        (CONTROLS["wrong_program"], beside_a_path_for_another_position),
    ],
    ids=lambda given: given.title if isinstance(given, Control) else "",
)
def test_one_control_alone_decides(control, finding, monkeypatch):
    assert finding().verdict == "not found"
    allows = Control.allows
    monkeypatch.setattr(Control, "allows", lambda self, share: self is control or allows(self, share))
    assert finding().verdict == "used"


@pytest.mark.slow
def test_a_variable_is_used_if_the_network_holds_more_of_it_than_a_later_map_keeps():
    def halved(stream):
        return nn.functional.pad(nearest(stream[..., 0] / 2 - 0.25).mul(20).softmax(-1), (0, WIDTH))

    module = Built(with_token(lambda ids: back(ids)[..., None]), first, mlp=halved)
    found = examined(module, PREVIOUS, reduced("half", "//", "previous", 2))
    assert [(some.verdict, some.after) for some in found.values()] == [("used", "attention"), ("used", "block")]
    assert found["previous"].controls["values_read"] == 1


@pytest.mark.slow
def test_a_sum_modulo_a_number_is_used_after_the_mlp_that_works_it_out():
    def operands(ids):
        return torch.cat([hot(back(ids)), hot(back(back(ids)))], -1)

    def added(stream):
        return torch.einsum("...a,...b,abc->...c", *stream.split(SIZE, -1), hot(sums % SIZE, WIDTH))

    sums = torch.arange(SIZE) + torch.arange(SIZE)[:, None]
    module = Built(operands, first, mlp=added)
    found = examined(module, Sum("total", EARLIER, TOKENS), reduced("sum", "%", "total", SIZE))
    assert found["total"].verdict == "not found"
    assert (found["sum"].verdict, found["sum"].after) == ("used", "block")


@pytest.mark.slow
def test_an_untrained_network_gets_no_credit_for_one_of_two_answers_that_it_always_gives():
    module = Built(lambda ids: hot(back(ids) % 2, WIDTH), first)
    finding = examined(module, reduced("odd", "%", TOKENS, 2), Copy("was_odd", EARLIER, "odd"))["was_odd"]
    assert (finding.verdict, finding.controls["untrained"]) == ("used", 0)


@pytest.mark.slow
def test_a_rare_value_that_a_later_map_merges_must_stand_apart_too():
    rows = [*product("01234", repeat=3), *product("012", "5", "0")]
    module = Built(lambda ids: hot(back(ids).clamp(max=4), WIDTH), first)
    found = examined(module, PREVIOUS, reduced("capped", "min", "previous", 4), rows=rows)
    assert (found["previous"].verdict, found["capped"].verdict) == ("not found", "used")


@pytest.mark.slow
def test_not_found_follows_interchanges_even_where_no_probe_reads_the_variable():
    finding = among_all_that_it_is_computed_from()
    assert max(site["probe"] for site in finding.sites) < 0.4
    assert any(site["accuracy"] is not None for site in finding.sites)


def test_a_variable_whose_values_do_not_recur_is_untested():
    size = 400
    module = Built(lambda ids: hot(back(ids), size), lambda stream: stream, size=size, has_weights=False)
    rows = [(str(n), str(n + 1)) for n in range(0, size, 2)]
    finding = examined(module, PREVIOUS, rows=rows)["previous"]
    assert (finding.verdict, finding.sites) == ("untested", []) and "seldom recur" in finding.reason


@pytest.mark.slow
def test_the_untrained_network_is_read_once_for_all_variables(monkeypatch):
    reads, read = [], Site.read
    monkeypatch.setattr(Site, "read", lambda *given: reads.append(given) or read(*given))
    module = Built(lambda ids: hot(back(ids), WIDTH), lambda stream: first(stream).flip(-1))
    found = examined(module, PREVIOUS, Map("flipped", call("-", Constant(5), Variable("previous"))))
    assert [(some.verdict, some.after) for some in found.values()] == [("used", "block")] * 2
    assert sum(other is not module for _, other, _ in reads) == 3  # training, validation and test


@pytest.mark.slow
def test_counted_work_ends_the_search_at_the_same_place_each_time():
    def finding(seconds):
        return examined(plain(), PREVIOUS, seconds=seconds)["previous"]

    assert finding(0.02).reason.startswith("Time ran out")
    assert (found := finding(60)) == finding(60) and found.verdict == "used"


def test_no_probe_is_fitted_once_the_budget_has_expired():
    fitted = []
    with Monitor().within(1e-4).enforced():
        fitted.append(Probe(torch.randn(1000, 100).double(), [0, 1] * 500))
    assert not fitted


def test_the_network_is_never_given_more_inputs_than_a_batch_holds(monkeypatch):
    monkeypatch.setattr(Network, "rows_per_batch", lambda *_: 50)
    sizes, module = [], plain()
    module.register_forward_pre_hook(lambda _, given: sizes.append(len(given[0])))
    assert examined(module, PREVIOUS)["previous"].verdict == "used" and max(sizes) == 50
