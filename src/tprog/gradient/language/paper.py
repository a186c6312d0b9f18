"""The paper's language model: learned categorical variables for each word, under the constrained transformer."""

import copy
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor, nn

from tprog.data.examples import Dataset
from tprog.errors import TprogError
from tprog.gradient.choices import Argmax, Choose, Gumbel
from tprog.gradient.encoding import UNSCORED
from tprog.gradient.extraction import Categorical, extract
from tprog.gradient.language.corpus import Sentences
from tprog.gradient.language.lexicon import START_ID, build_lexicon
from tprog.gradient.language.model import LanguageModel, Problem
from tprog.gradient.language.trainer import POSITIONS_PER_PART, Objective, train
from tprog.gradient.language.vectors import WordVectors
from tprog.gradient.model import ConstrainedTransformer
from tprog.gradient.plan import Plan, Trained
from tprog.gradient.recipes import Recipe
from tprog.gradient.settings import Shape
from tprog.gradient.workload import MAX_PARAMETERS, PRODUCTS_PER_SECOND, SMALLER_MODEL, Workload
from tprog.program import POSITIONS, START, Constant, Map, Program, Variable, call
from tprog.program.interpreter import MAX_POSITIONS
from tprog.progress import Monitor
from tprog.training.loop import Validation
from tprog.training.memory import refuse_large_model
from tprog.training.switches import default_switches

WORDS = 10_000
WORD_VARIABLES = 4
MAX_TRAINING_LENGTH = 256

_PLACE = "place"
_POSITIONS_WORTH_A_PASS = 100
_COPIES_OF_WEIGHTS = 8  # with Adam's moments, the best model, samples and gradients


@dataclass(frozen=True)
class PaperBlueprint:
    problem: Problem
    shape: Shape
    cardinality: int


class PaperModel(LanguageModel):
    """Code 0 of a word variable is the start. Positions past the last code share it, so any length can be run."""

    blueprint: PaperBlueprint

    def __init__(self, blueprint: PaperBlueprint) -> None:
        super().__init__()
        self.blueprint, problem, k = blueprint, blueprint.problem, blueprint.cardinality
        logits = torch.randn(len(problem.lexicons[0]), WORD_VARIABLES, k - 1)
        self.words = nn.Parameter(logits / (WORD_VARIABLES * k) ** 0.5)
        self.transformer = ConstrainedTransformer(
            WORD_VARIABLES + 1, k, len(problem.classes), blueprint.shape, published=True
        )

    @torch.no_grad()
    def start_from(self, vectors: Tensor) -> None:
        """Sets the logits of each word that has a pretrained vector to a random projection of it."""
        has_one = vectors.any(1)
        projected = vectors[has_one] @ torch.randn(vectors.shape[1], self.words[0].numel())
        self.words[has_one] = 0.5 * projected.view(-1, *self.words.shape[1:])

    def forward(self, batch: Sentences, choose: Choose) -> Tensor:
        """[P, classes]. Only the batch's own words are sampled."""
        distinct, inverse = batch.ids[self.blueprint.problem.lexicons[0].feature].unique(return_inverse=True)
        is_start = (distinct == START_ID)[:, None, None].to(self.words.dtype).expand(-1, WORD_VARIABLES, 1)
        sampled = torch.cat([is_start, choose.parameter(self.words.index_select(0, distinct)) * (1 - is_start)], 2)
        groups = batch.lengths.split(_group_sizes(batch.lengths.tolist()))
        noise = choose.parameter_noise if isinstance(choose, Gumbel) else None
        state = None if noise is None else noise.get_state()
        scores = []
        for lengths, words in zip(groups, inverse.split([int((lengths + 1).sum()) for lengths in groups])):
            if noise is not None and state is not None:
                noise.set_state(state)  # all groups see one sample of the parameters
            scores.append(self._padded_scores(sampled.transpose(0, 1), words, lengths, choose))
        return torch.cat(scores)

    def _padded_scores(self, sampled: Tensor, words: Tensor, lengths: Tensor, choose: Choose) -> Tensor:
        """`sampled` is [V, distinct words, k], and `words` has the one at each position of these sentences."""
        k, positions = self.blueprint.cardinality, torch.arange(int(lengths.max()) + 1, device=words.device)
        exists = positions <= lengths[:, None]
        padded = words.new_zeros(exists.shape).masked_scatter_(exists, words)
        inputs = sampled.index_select(1, padded.flatten()).unflatten(1, exists.shape)  # [V, B, T, k]
        places = nn.functional.one_hot(positions.clamp(max=k - 1), k).to(inputs.dtype).expand_as(inputs[:1])
        causal = self.blueprint.problem.layout.causal
        return self.transformer(torch.cat([inputs, places]), exists.to(inputs.dtype), causal, choose)[exists]

    def discretised(self) -> Self:
        shared = {id(self.transformer): self.transformer.discretised(), id(self.blueprint): self.blueprint}
        return copy.deepcopy(self, shared).cpu().double().requires_grad_(False)

    def scores(self, batch: Sentences) -> Tensor:
        return self(batch, Argmax())

    @default_switches()
    def program(self) -> Program:
        problem, k = self.blueprint.problem, self.blueprint.cardinality
        classes = [
            problem.lexicons[0].word_class(f"word_class_{number}", codes, k - 1)
            for number, codes in enumerate((1 + self.words.argmax(2)).T.tolist())
        ]
        inputs = [Categorical(each.name, (START, *range(k - 1))) for each in classes] + [Categorical(_PLACE, range(k))]
        operations, readout = extract(self.transformer, inputs, problem.classes, MAX_POSITIONS)
        place = Map(_PLACE, call("min", Variable(POSITIONS), Constant(k - 1)))
        return problem.program([*classes, place, *operations], readout)


def _group_sizes(lengths: list[int]) -> list[int]:
    """Splits sentences, which come longest first, into groups wherever the padding saved is worth another pass."""
    savings = [(len(lengths) - cut) * (lengths[0] - length) for cut, length in enumerate(lengths)]
    cut = savings.index(max(savings))
    if savings[cut] < _POSITIONS_WORTH_A_PASS:
        return [len(lengths)]
    return _group_sizes(lengths[:cut]) + _group_sizes(lengths[cut:])


class _Objective(Objective[PaperModel]):
    def __init__(self, dataset: Dataset, shape: Shape, words: Mapping[str, int], vectors: WordVectors | None) -> None:
        # The authors fold numbers for tagging alone.
        feature = ("verbatim" if dataset.layout.gives_label else "numberless") if dataset.as_published else "word"
        lexicon, statistics = build_lexicon(feature, words, vectors, WORDS, list_unseen=False)
        problem = Problem.of(dataset, [lexicon])
        self.blueprint = PaperBlueprint(problem, shape, _cardinality(dataset, shape))
        self.seconds_per_example = _workload(dataset, shape).products / PRODUCTS_PER_SECOND
        self.vectors = statistics.vectors
        self.train, self.validation = problem.corpus(dataset.train), problem.corpus(dataset.validation)
        self.sizes = self.train.lengths + 1

    def build(self) -> PaperModel:
        model = PaperModel(self.blueprint)
        if self.vectors.numel():
            model.start_from(self.vectors)
        return model

    def loss(self, model: PaperModel, rows: Tensor, choose: Gumbel) -> Tensor:
        batch = self.train[rows].to(model.words.device)
        scores = model(batch, choose)
        if self.blueprint.problem.labelled:
            return batch.loss(batch.pooled(scores) / batch.lengths[:, None])
        losses = nn.functional.cross_entropy(scores, batch.targets, ignore_index=UNSCORED, reduction="none")
        return (losses / batch.lengths[batch.sentence]).sum() / len(rows)

    def validate(self, model: PaperModel) -> Validation:
        return self.blueprint.problem.validate(model.discretised().scores, self.validation)


def check_paper_model(dataset: Dataset, recipe: Recipe, shape: Shape | None, timed: bool) -> None:
    """Refuses a model that is too large, and long examples, as attention's cost grows with their length squared."""
    longest = max(len(example.tokens) for example in (*dataset.train, *dataset.validation))
    if longest > MAX_TRAINING_LENGTH:
        raise TprogError(
            f"An example has {longest:,} tokens, and the paper's model trains on at most {MAX_TRAINING_LENGTH}. "
            "Leave long ones out with --max-length, or use the default recipe."
        )
    workload = _workload(dataset, shape or _published_shape(dataset))
    examples = min(recipe.batch_size, math.ceil(POSITIONS_PER_PART / longest))
    memory = 4 * (_COPIES_OF_WEIGHTS * workload.weights + examples * workload.activations)
    refuse_large_model(workload.weights, MAX_PARAMETERS, memory, SMALLER_MODEL, timed=timed)


def _published_shape(dataset: Dataset) -> Shape:
    return Shape(layers=2, heads=4 if dataset.layout.gives_label else 8, mlps=1, numerical_heads=0, numerical_mlps=0)


def _cardinality(dataset: Dataset, shape: Shape) -> int:
    return shape.cardinality or (64 if dataset.layout.gives_label else 32)


def _workload(dataset: Dataset, shape: Shape) -> Workload:
    return Workload.of(shape, dataset, published=True, k=_cardinality(dataset, shape))


def train_as_published(
    dataset: Dataset,
    words: Mapping[str, int],
    vectors: WordVectors | None,
    shape: Shape | None,
    plan: Plan,
    monitor: Monitor,
) -> Trained[LanguageModel]:
    trained = train(_Objective(dataset, shape or _published_shape(dataset), words, vectors), plan, monitor)
    return Trained(trained.model.discretised(), trained.accuracy, trained.finished)
