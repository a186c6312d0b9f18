"""The paper's language model: learned categorical variables for each word, under the constrained transformer."""

import copy
from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor, nn

from tprog.data.examples import Dataset
from tprog.gradient.choices import Argmax, Choose, Gumbel
from tprog.gradient.extraction import Coded, Extraction
from tprog.gradient.language.corpus import START_ID, Sentences
from tprog.gradient.language.model import LanguageModel, Problem, Scorer, capped_position
from tprog.gradient.language.trainer import Objective
from tprog.gradient.language.vectors import WordVectors
from tprog.gradient.model import ConstrainedTransformer
from tprog.gradient.settings import Shape
from tprog.gradient.symbolic import UNSCORED
from tprog.gradient.workload import PRODUCTS_PER_SECOND, Workload
from tprog.program import START, Program
from tprog.program.interpreter import MAX_POSITIONS
from tprog.training.switches import default_switches

WORDS = 10_000
WORD_VARIABLES = 4
_POSITIONS_WORTH_A_PASS = 100


@dataclass(frozen=True)
class PaperBlueprint:
    problem: Problem
    shape: Shape
    cardinality: int


class PaperModel(LanguageModel):
    """Code 0 of a word variable is the start. Positions past the last code share it, so any length can be run."""

    def __init__(self, blueprint: PaperBlueprint) -> None:
        super().__init__(blueprint)
        [self.lexicon], k, classes = self.problem.lexicons, blueprint.cardinality, len(self.problem.classes)
        self.words = nn.Parameter(torch.randn(len(self.lexicon), WORD_VARIABLES, k - 1) / (WORD_VARIABLES * k) ** 0.5)
        self.transformer = ConstrainedTransformer(WORD_VARIABLES + 1, k, classes, blueprint.shape, published=True)

    def forward(self, batch: Sentences, choose: Choose) -> Tensor:
        """[P, classes]. Only the batch's own words are sampled."""
        distinct, inverse = batch.ids[self.lexicon.feature].unique(return_inverse=True)
        is_start = (distinct == START_ID)[:, None, None].to(self.words).expand(-1, WORD_VARIABLES, 1)
        sampled = torch.cat([is_start, choose.parameter(self.words.index_select(0, distinct)) * (1 - is_start)], 2)
        groups, k, scores = batch.lengths.split(_group_sizes(batch.lengths.tolist())), self.transformer.k, []
        noise = getattr(choose, "parameter_noise", None)
        state = noise and noise.get_state()
        for lengths, words in zip(groups, inverse.split([int((lengths + 1).sum()) for lengths in groups])):
            if noise:
                noise.set_state(state)  # all groups see one sample of the parameters
            positions = torch.arange(int(lengths.max()) + 1, device=words.device)
            exists = positions <= lengths[:, None]
            padded = words.new_zeros(exists.shape).masked_scatter_(exists, words).flatten()
            inputs = sampled.transpose(0, 1).index_select(1, padded).unflatten(1, exists.shape)  # [V, B, T, k]
            places = nn.functional.one_hot(positions.clamp(max=k - 1), k).to(inputs).expand_as(inputs[:1])
            passed = self.transformer(torch.cat([inputs, places]), exists, self.problem.layout.causal, choose)
            scores.append(passed[0][exists])
        return torch.cat(scores)

    def discretised(self) -> Self:
        (model := copy.deepcopy(self)).transformer.discretise()
        return model.cpu().double().requires_grad_(False)

    def scores(self, batch: Sentences) -> Tensor:
        return self(batch, Argmax())

    @default_switches()
    def program(self) -> Program:
        k, by_variable = self.transformer.k, enumerate((1 + self.words.argmax(2)).T.tolist())
        classes = [self.lexicon.word_class(f"word_class_{number}", codes, k - 1) for number, codes in by_variable]
        inputs = [Coded(each.name, (START, *range(k - 1))) for each in classes] + [Coded("place", range(k))]
        readout = (found := Extraction(inputs, k, MAX_POSITIONS)).add_model(self.transformer, self.problem.classes)
        return self.problem.program([*classes, capped_position("place", k), *found.operations], readout)


def _group_sizes(lengths: list[int]) -> list[int]:
    """Splits sentences, which come longest first, into groups wherever the padding saved is worth another pass."""
    savings = [(len(lengths) - cut) * (lengths[0] - length) for cut, length in enumerate(lengths)]
    cut = savings.index(max(savings))
    if savings[cut] < _POSITIONS_WORTH_A_PASS:
        return [len(lengths)]
    return _group_sizes(lengths[:cut]) + _group_sizes(lengths[cut:])


def published_size(dataset: Dataset, shape: Shape | None) -> tuple[Shape, int, Workload]:
    """The shape and k, which are the paper's unless they are given, and what that model costs."""
    heads, k = (4, 64) if dataset.layout.gives_label else (8, 32)
    shape = shape or Shape(layers=2, heads=heads, mlps=1, numerical_heads=0, numerical_mlps=0)
    k = shape.cardinality or k
    return shape, k, Workload.of(shape, dataset, True, k)


class PaperObjective(Objective[PaperModel]):
    def __init__(self, dataset: Dataset, shape: Shape | None, vectors: WordVectors | None) -> None:
        # The authors fold numbers for tagging alone.
        feature = ("verbatim" if dataset.layout.gives_label else "numberless") if dataset.as_published else "word"
        super().__init__(dataset, [feature], vectors, WORDS, list_unseen=False)
        shape, k, workload = published_size(dataset, shape)
        self.blueprint, self.vectors = PaperBlueprint(self.problem, shape, k), self.statistics[feature].vectors
        self.sizes, self.seconds_per_example = self.train.lengths + 1, workload.products / PRODUCTS_PER_SECOND

    def build(self) -> PaperModel:
        """The logits of each word that has a pretrained vector start as a random projection of it."""
        words, has_one = (model := PaperModel(self.blueprint)).words.data, self.vectors.any(1)
        projected = self.vectors[has_one] @ torch.randn(self.vectors.shape[1], words[0].numel())
        words[has_one] = 0.5 * projected.unflatten(1, words.shape[1:])
        return model

    def loss(self, model: PaperModel, batch: Sentences, choose: Gumbel) -> Tensor:
        scores = model(batch, choose)
        if batch.labelled:
            return batch.loss(batch.pooled(scores) / batch.lengths[:, None])
        losses = nn.functional.cross_entropy(scores, batch.targets, ignore_index=UNSCORED, reduction="none")
        return (losses / batch.lengths[batch.sentence]).sum() / len(batch.lengths)

    def scorer(self, model: PaperModel) -> Scorer:
        return model.discretised().scores
