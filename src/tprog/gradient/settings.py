"""The shape of a model. Importing this does not import PyTorch."""

from dataclasses import dataclass

from tprog.data.examples import Dataset
from tprog.errors import TprogError

MAX_LAYERS = 12
MAX_MODULES = 64
MAX_CARDINALITY = 512


@dataclass(frozen=True)
class Shape:
    """The size of the model that gradient training learns: the paper's L, H, M and k.

    Args:
        layers: The number of layers.
        heads: The attention heads in each layer.
        mlps: The MLPs in each layer.
        numerical_heads: How many of the heads are numerical. By default half, rounded down.
        numerical_mlps: The same for the MLPs.
        cardinality: The values of a categorical variable. By default the fewest that hold every token and position.

    Raises:
        TprogError: If a number is out of range, or a layer would be empty.

    Example:
        >>> tprog.Shape(2, heads=4, mlps=2)
        Shape(layers=2, heads=4, mlps=2, numerical_heads=None, numerical_mlps=None, cardinality=None)
    """

    layers: int = 3
    heads: int = 8
    mlps: int = 4
    numerical_heads: int | None = None
    numerical_mlps: int | None = None
    cardinality: int | None = None

    def __post_init__(self) -> None:
        highest = MAX_LAYERS, MAX_MODULES, MAX_MODULES, self.heads, self.mlps, MAX_CARDINALITY
        for (name, value), least, most in zip(vars(self).items(), (1, 0, 0, 0, 0, 2), highest):
            if value is not None and not least <= value <= most:
                raise TprogError(f"--{name.replace('_', '-')} {value} is impossible here. Use {least} to {most}.")
        if self.heads + self.mlps == 0:
            raise TprogError("With --heads 0 and --mlps 0 a layer is empty. Give it at least one of either.")

    def cardinality_for(self, dataset: Dataset) -> int:
        """k, the number of values of a categorical variable, for one-hot tokens and positions."""
        tokens = len(dataset.vocabulary or ()) + len(dataset.layout.marks)
        positions = dataset.layout.size(dataset.max_length)
        least, needs = max(tokens, positions), f"{tokens:,} token values and {positions:,} positions"
        if least > MAX_CARDINALITY:
            raise TprogError(
                f"The examples need {needs}, and a one-hot variable holds at most {MAX_CARDINALITY}. "
                "Use --method search, or fewer symbols and shorter inputs."
            )
        if self.cardinality is not None and self.cardinality < least:
            raise TprogError(f"--cardinality {self.cardinality} cannot hold {needs}. Use at least {least}.")
        return self.cardinality or least

    @property
    def head_split(self) -> tuple[int, int]:
        """The numbers of categorical and of numerical heads in a layer."""
        return _split(self.heads, self.numerical_heads)

    @property
    def mlp_split(self) -> tuple[int, int]:
        return _split(self.mlps, self.numerical_mlps)


def _split(count: int, numerical: int | None) -> tuple[int, int]:
    numerical = count // 2 if numerical is None else numerical
    return count - numerical, numerical


def hidden_units(k: int, published: bool) -> int:
    return 64 if published else max(32, 2 * k)
