"""For training in a loop of one's own: a task's examples, an untrained model, and the model of a run."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from tprog.data.readers import Source
from tprog.data.sources import SourceOptions, find_task, load_source
from tprog.data.user_code import is_reference
from tprog.errors import TprogError
from tprog.gradient.recipes import Recipe
from tprog.gradient.settings import Shape
from tprog.learning.result import Result, opened_model
from tprog.learning.settings import Settings
from tprog.store import runs

if TYPE_CHECKING:
    from tprog.gradient.model_file import TrainedModel
    from tprog.gradient.symbolic import SymbolicModel


def draw_examples(
    task: str | Callable[..., Any],
    examples: int | None = None,
    *,
    vocab_size: int | None = None,
    max_length: int | None = None,
    min_length: int | None = None,
    symbols: Sequence[str | int] | None = None,
    data_seed: int = 0,
) -> list[tuple[list[str], list[str | None] | str]]:
    """Draw the examples that `learn` draws with these keywords.

    Args:
        task: A task's name, a function, or `FILE.py:NAME`.
        examples, vocab_size, max_length, min_length, symbols, data_seed: As for `learn`.

    Returns:
        Pairs of distinct inputs and their outputs: first the training split, then validation and test, a tenth each.

    Raises:
        TprogError: If a size is invalid, or the source is data.

    Example:
        >>> tokens, output = tprog.draw_examples("reverse", 100, min_length=4)[0]
        >>> len(tokens) >= 4, output == tokens[::-1]
        (True, True)
    """
    options = SourceOptions(vocab_size, max_length, examples, data_seed, symbols=symbols, min_length=min_length)
    if not (callable(task) or is_reference(task)) and find_task(task, options) is None:
        raise TprogError(f"{task!s:.60} is data, and examples are drawn from a task or a function. See tprog.tasks().")
    splits = load_source(task, options)
    dataset = splits.dataset
    return [
        (list(example.tokens), str(example.output[0]) if dataset.layout.gives_label else list(example.output))
        for example in dataset.train + dataset.validation + splits.test
    ]


def build_model(
    source: Source | Callable[..., Any],
    recipe: str | Recipe = "default",
    *,
    shape: Shape | None = None,
    kinds: Sequence[str] | None = None,
    causal: bool = False,
    seed: int = 0,
) -> "SymbolicModel":
    """Build an untrained model, as a `torch.nn.Module`.

    `model.encode(pairs)` makes a batch. `model(batch, temperature)` gives class scores as [example, position, class],
    for a cross-entropy against `batch.targets`, which are -1 where nothing is scored. `model.program()` is the
    `Program` that it computes in `eval` mode.

    Args:
        source: Whatever `learn` takes. The model gets its tokens, its outputs and its length.
        recipe: "short" for the short model, and "default" or "paper" for the paper's; or a `Recipe`.
        shape: The layers, heads and MLPs of the paper's model.
        kinds: What each slot of the short model is: "count", "nearest", "greatest", "least", "comparison" or
            "difference". By default they are drawn, and most draws cannot compute a given rule.
        causal: Let no position see a later one.
        seed: Seeds the weights.

    Returns:
        The model.

    Raises:
        TprogError: If the source is natural language, or the shape does not suit it.

    Example:
        >>> pairs = tprog.draw_examples("hist", 100)
        >>> model = tprog.build_model(pairs, shape=tprog.Shape(1, 2, 1))
        >>> model(model.encode(pairs[:3]), temperature=0.5).shape[0]
        3
    """
    from tprog.gradient.one_hot import Blueprint, OneHotModel
    from tprog.gradient.short.learner import fresh_model
    from tprog.training.devices import seeded

    settings = Settings(seed=seed, recipe=recipe, shape=shape)
    splits = load_source(source, SourceOptions(causal=causal))
    dataset = replace(splits.dataset, train=splits.dataset.train + splits.dataset.validation + splits.test)
    if dataset.vocabulary is None:
        raise TprogError("These examples are natural language, and these models are for symbols. Use tprog.learn.")
    if slots := settings.base_recipe.slots:
        return fresh_model(dataset, slots, kinds, seed)
    if kinds is not None:
        raise TprogError("Only the short model has kinds of slots. Pass recipe='short', or leave them out.")
    with seeded(seed):
        return OneHotModel(Blueprint.of(dataset, shape or Shape(), settings.base_recipe))


def load_model(run: runs.PathLike | Result) -> "TrainedModel":
    """Get back the model that a run trained, as a `torch.nn.Module` in `eval` mode. `build_model` says how to call it.

    Args:
        run: A run's folder, or the result of `learn`.

    Returns:
        A copy of the model, which can be trained further. If the run was refined, its program is the unrefined one.

    Raises:
        TprogError: If the run trained no model.

    Example:
        >>> result = tprog.learn("hist", examples=100, shape=tprog.Shape(1, 2, 1), steps=5, refine=False)
        >>> tprog.load_model(result).program()("1 0 1") == result("1 0 1")
        True
    """
    return opened_model(runs.Run.open(run))
