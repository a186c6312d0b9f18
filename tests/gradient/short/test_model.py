"""The short model, its kernels and its program all compute one thing."""

from concurrent.futures import ThreadPoolExecutor
from random import Random

import pytest
import torch

from tprog.data.examples import Dataset, Example, fit_layout, vocabulary_of
from tprog.data.generation import generating
from tprog.gradient.engine import BatchedEngine, Block
from tprog.gradient.plan import Plan
from tprog.gradient.recipes import Recipe
from tprog.gradient.short.blueprint import Kind
from tprog.gradient.short.engine import LaneEngine
from tprog.gradient.short.learner import prepare
from tprog.gradient.short.starts import NEVER
from tprog.simplify.simplify import simplify

VOCABULARIES = ["0 1 2 5", "a b c", "a b 0 1", "7 40 9.5 300", "( )"]
OUTPUTS = {
    "copies": lambda tokens: tokens[::-1],
    "counts": lambda tokens: [str(tokens.count(token)) for token in tokens],
    "constants": lambda tokens: ["none" if n % 2 else token for n, token in enumerate(tokens[1:])],
    "longer": lambda tokens: [*tokens, *tokens, "end"],
    "label": lambda tokens: ["yes" if len(tokens) > 2 else "no"],
    "generated": lambda tokens: tokens[:2],
}


def random_setup(seed, slots=4):
    random = Random(seed)
    symbols, kind = VOCABULARIES[seed % len(VOCABULARIES)].split(), list(OUTPUTS)[seed % len(OUTPUTS)]
    inputs = [random.choices(symbols, k=random.randint(1, 5)) for _ in range(24)]
    examples = tuple(Example(tuple(tokens), tuple(OUTPUTS[kind](tokens))) for tokens in inputs)
    layout = fit_layout(examples, labelled=kind == "label", causal=random.random() < 0.3, end_marker=True)
    dataset = Dataset(examples[8:], examples[:8], layout, vocabulary_of(symbols), 5)
    dataset = generating(dataset) if kind == "generated" else dataset
    return prepare(dataset, slots), symbols


def random_weights(setup, count, seed):
    generator = torch.Generator().manual_seed(seed)
    weights = torch.randn(count, setup.model.flat.size, generator=generator)
    for name, logits in setup.model.flat.split(weights).items():
        if name.endswith("kind"):
            logits[:] = NEVER * (1 - torch.eye(len(Kind)))[torch.randint(len(Kind), (count,), generator=generator)]
        elif name.endswith(("filter", "mask", "relation")):
            logits[:, 0] += 1  # or hardly any key would match
    return weights


@pytest.mark.parametrize("seed", [*range(6), *(pytest.param(n, marks=pytest.mark.slow) for n in range(6, 30))])
def test_the_discretised_model_equals_its_program_at_any_length(seed):
    (setup, symbols), random = random_setup(seed), Random(seed)
    inputs = [random.choices(symbols, k=length) for length in (1, 1, 2, 3, 3, 4, 6, 11)]
    model, outputs = setup.model, set()
    for weights in random_weights(setup, 2 if model.blueprint.layout.generates else 6, seed):
        model.load_weights(weights)
        predicted = model.output_slots(inputs, limit=3)
        assert predicted == model.program().output_slots(inputs, limit=3)
        outputs.add(str(predicted))
    assert predicted == simplify(model.program()).output_slots(inputs, limit=3)
    assert len(outputs) > 1 or model.blueprint.layout.generates


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(6))
def test_the_kernels_take_the_steps_of_the_model(seed):
    setup = random_setup(seed, slots=3)[0]
    weights = random_weights(setup, 12, seed)
    state = torch.stack([weights, *[torch.zeros_like(weights)] * 2], 1)
    schedule = torch.tensor([[0.8, 0, 0, 0.1, 10, 100]], dtype=torch.double)
    block = Block(0, torch.tensor([[0, 1, 2, -1]]), schedule, range(12), bool)
    with ThreadPoolExecutor(1) as pool:
        engines = [kind(setup, Plan(Recipe.named("short"), pool=pool)) for kind in (LaneEngine, BatchedEngine)]
        (ours, our_losses), (theirs, their_losses) = (e.advance(state, block) for e in engines)
        assert engines[0].accuracies(weights, setup.validation) == engines[1].accuracies(weights, setup.validation)
    assert theirs[:, 1].abs().max() > 1e-3
    torch.testing.assert_close(ours[:, 1], theirs[:, 1], atol=1e-6, rtol=1e-3)
    has_gradient = theirs[:, 1].abs() > 1e-5
    torch.testing.assert_close(ours[:, 0][has_gradient], theirs[:, 0][has_gradient], atol=1e-4, rtol=0)
    torch.testing.assert_close(our_losses, their_losses, atol=0.02, rtol=0)  # the floors add up to a little over 1
