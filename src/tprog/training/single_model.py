"""`SingleModelTrainer`: the training loop for one PyTorch module and its optimiser."""

from abc import abstractmethod
from collections.abc import Mapping

from torch import Tensor
from torch.optim import Optimizer

from tprog.training.checkpoints import load_state, prefixed, under
from tprog.training.loop import Model, Trainer


class SingleModelTrainer(Trainer[Model]):
    @abstractmethod
    def build(self) -> tuple[Model, Optimizer]:
        """A newly initialised model for the current `restart`, and its optimiser."""

    @abstractmethod
    def take_step(self) -> None:
        """Updates `model` on one batch. `step` counts those that it has taken before."""

    def start(self) -> None:
        self.model, self.optimiser = self.build()

    def advance(self) -> None:
        self.take_step()
        self.step += 1

    def leader(self) -> Model:
        return self.model

    def state(self) -> dict[str, Tensor]:
        tensors = prefixed("model/", self.model.state_dict())
        for name, parameter in self.model.named_parameters():
            tensors |= prefixed(f"adam/{name}/", self.optimiser.state.get(parameter, {}))
        return tensors

    def load_state(self, tensors: Mapping[str, Tensor]) -> None:
        self.start()
        load_state(self.model, under("model/", tensors), self.checkpoint)
        for name, parameter in self.model.named_parameters():
            moments = under(f"adam/{name}/", tensors)
            self.optimiser.state[parameter] = {key: value.to(parameter.device) for key, value in moments.items()}
