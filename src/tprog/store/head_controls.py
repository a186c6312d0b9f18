"""The figures that decide whether a language model's heads carry a variable, by their keys in `metrics.json`."""

from tprog.store.controls import CONTROLS, Control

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
