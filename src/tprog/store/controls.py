"""The figures that decide whether a network uses a variable, by their keys in `metrics.json`, and what each must be."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Control:
    """A share, measured on held-out inputs."""

    title: str
    meaning: str
    least: float = 0.0
    most: float = 1.0

    def allows(self, share: float | None) -> bool:
        """None stands for a control that does not apply, or was not needed."""
        return share is None or self.least <= share <= self.most

    @property
    def bound(self) -> str:
        return f"at least {self.least:.0%}" if self.least else f"at most {self.most:.0%}"


ACCURACY = Control("Accuracy", "whole answers right after the swap, of the pairs whose answer should change", least=0.9)
CONTROLS = {
    "unchanged": Control("Unchanged", "answers that stay, of the pairs whose answer should", least=0.8),
    "explained": Control(
        "Explained",
        "how much of the subspace's variance is the variable's, so that inputs with equal values can stand in for "
        "each other",
        least=0.6,
    ),
    "values_read": Control(
        "Values read",
        "how well the subspace tells apart those of the variable's values that the rest of the program treats alike",
        least=0.7,
    ),
    "inputs_read": Control(
        "Inputs read",
        "how well the variable's own inputs can be read from the subspace, beyond what its value tells of them",
        most=0.5,
    ),
    "whole_site_effect": Control(
        "Whole site's effect",
        "how often swapping the whole site changes the answer, since a subspace alone may wake a dormant path",
        least=0.5,
    ),
    "random_subspace": Control("Random subspace", "the mean accuracy of random subspaces of that rank", most=0.5),
    "untrained": Control("Untrained", "the accuracy of the same search in the network with random weights", most=0.5),
    "wrong_program": Control(  # such a program is often half right
        "Wrong program",
        "the accuracy of the same search for a program that takes the variable from another position",
        most=0.7,
    ),
}

# For a language model, whose variables are carried by heads.
HEAD_ACCURACY = Control("Follows", "answers that follow the program when the variable's heads are patched", least=0.8)
HEAD_CONTROLS = {
    "control_heads": Control("Other heads", "the same for as many other heads, of the same layers", most=0.05),
    "unchanged": CONTROLS["unchanged"],
    "attention": Control("Attention", "the most that one of the heads attends to the variable's keys", least=0.4),
    "better_program": Control(
        "Better program",
        "if another program predicts the model better, how often one of its heads reads the same keys where it does",
        least=0.9,
    ),
}


def first_failed(figures: dict[str, float | None]) -> str | None:
    """The key of the first of these controls that is out of its bounds."""
    return next((key for key, control in CONTROLS.items() if not control.allows(figures.get(key))), None)
