"""`Workload`: what a one-hot model costs in arithmetic and in memory, and the limits on those."""

from statistics import fmean
from typing import NamedTuple, Self

from tprog.data.examples import Dataset
from tprog.gradient.recipes import Recipe
from tprog.gradient.settings import Shape, hidden_units
from tprog.training.memory import refuse_large_model

MAX_PARAMETERS = 400_000_000
PRODUCTS_PER_SECOND = 2e10
SMALLER_MODEL = "Ask for fewer --layers, --heads or --mlps, or a shorter --max-length."

_PRODUCTS_PER_SAMPLE = 40  # the logarithm, the exponential and the rest, for one logit
_PRODUCTS_PER_READ = 12  # a choice soon rests on a few variables, and the others are skipped
_VARIABLES_SKIPPED = 48  # in a wider stream, the rest are read for long
_MEASURED_EXAMPLES = 1000
_COPIES_OF_MEMBER, _COPIES_OF_ONE = 6, 8  # the state twice; the rates, the best model, a sample and its gradient


class Workload(NamedTuple):
    """Estimates from the sizes alone, so that they are the same on every machine."""

    weights: int
    products: float  # of a forward and a backward pass on a usual example
    activations: int  # the numbers that a pass in PyTorch keeps for the longest example
    workspace: int  # the fewest numbers in which the kernels can take sixteen of those

    @classmethod
    def of(cls, shape: Shape, dataset: Dataset, published: bool, k: int | None = None) -> Self:
        k, layers, copying = k or shape.cardinality_for(dataset), shape.layers, shape.head_split[0]
        lengths = (len(example.tokens_read(dataset.layout)) for example in dataset.train[:_MEASURED_EXAMPLES])
        usual = fmean(map(dataset.layout.size, lengths))
        longest, hidden = dataset.layout.size(dataset.max_length), layers * shape.mlps * hidden_units(k, published)
        stream = (2 + layers * (copying + shape.mlps)) * k
        reads = layers * (2 * (shape.heads + shape.mlps) + copying) * k
        weights = layers * shape.heads * k * k + 3 * k * hidden + stream * len(dataset.classes)
        per_read = max(_PRODUCTS_PER_READ, stream // k - _VARIABLES_SKIPPED)
        products = 3 * weights + per_read * reads + layers * copying * usual * (6 * k + _PRODUCTS_PER_SAMPLE)
        activations = (2 * layers + 4) * stream + 4 * reads + 12 * layers * copying * longest + 3 * hidden
        return cls(weights, products * usual, activations * longest, 16 * longest * (2 * stream + 12 * k))


def check_size(shape: Shape, recipe: Recipe, dataset: Dataset, *, timed: bool) -> None:
    """Refuses a one-hot model that cannot hold the examples, or one or a population that would be too large."""
    workload = Workload.of(shape, dataset, recipe.published_layers)
    for models, advice in ((1, SMALLER_MODEL), (recipe.population or 1, "Ask for a smaller --population.")):
        memory = 4 * (workload.weights * (_COPIES_OF_MEMBER * models + _COPIES_OF_ONE) + workload.workspace)
        refuse_large_model(workload.weights * models, MAX_PARAMETERS, memory, advice, timed=timed)
