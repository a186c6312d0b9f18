"""`tprog baseline`: a standard transformer, trained on the same examples, to compare programs with."""

import contextlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import torch

from tprog.arguments import settings_from
from tprog.budget import Stage, Stopwatch
from tprog.cores import thread_count
from tprog.data.examples import Examples
from tprog.data.readers import ReadOptions, Source
from tprog.data.sources import SourceOptions, load_source
from tprog.errors import TprogError
from tprog.learning.result import accuracy_text
from tprog.learning.scoring import Scorer
from tprog.program import TOKENS, Program
from tprog.program.interpreter import without_blanks
from tprog.program.predictions import arguments_text, listed_inputs, typed_array
from tprog.program.program import Tokens
from tprog.progress import Monitor
from tprog.store import runs
from tprog.store.manifest import own_files
from tprog.store.workspace import Workspace, open_workspace
from tprog.training.devices import Device, choose_device, torch_threads
from tprog.transformer.files import save_weights
from tprog.transformer.model import CompiledModel
from tprog.transformer.settings import Settings
from tprog.transformer.trainer import train

_KEPT_EXAMPLES = 3000


@dataclass(frozen=True)
class Baseline:
    """A trained standard transformer, and what its `metrics.json` holds."""

    model: CompiledModel
    metrics: dict[str, Any]
    examples: Examples = ()  # some of each split, kept with the weights, as inputs for `decompile`
    folder: Path | None = None  # where it was saved
    reader: Program = field(default=Program((), TOKENS, None), repr=False)  # has the formats of its examples

    def predict(self, inputs: Iterable[Tokens | str]) -> Any:
        """As `Program.predict`."""
        rows, reader = listed_inputs(inputs), self.reader
        texts = map(arguments_text, rows) if reader.input_format.fields > 1 else rows
        outputs = self.model.output_slots([reader.read(text) if isinstance(text, str) else text for text in texts])
        value_type = reader.output_format.value_type
        return typed_array(list(map(without_blanks, outputs)), self.model.layout.gives_label, value_type, rows)

    def __repr__(self) -> str:
        place = f", in {self.folder}" * bool(self.folder)
        return f"<Baseline: {self.metrics['parameters']:,} parameters, {accuracy_text(self.metrics)}{place}>"

    def save(self, out: runs.PathLike, *, overwrite: bool = False) -> "Baseline":
        """Writes it in that folder, and returns the baseline that lives there."""
        with _baseline_workspace(Path(out).expanduser(), None, overwrite) as workspace:
            return self.publish(workspace, Monitor())

    def publish(self, workspace: Workspace, monitor: Monitor) -> "Baseline":
        with workspace.publishing(monitor, finished=self.metrics["finished"]) as draft:
            draft.save_metrics(self.metrics)
            if self.examples:
                draft.save_examples(runs.NETWORK_EXAMPLES, self.examples)
            self.save_weights(draft.folder)
        return replace(self, folder=workspace.saved)

    def save_weights(self, folder: Path) -> None:
        tensors = {name: tensor.numpy() for name, tensor in self.model.transformer.state_dict().items()}
        save_weights(folder, self.model.config, tensors)


def train_baseline(
    source: Source | Callable[..., Any],
    out: runs.PathLike | None = None,
    *,
    layers: int = Settings.layers,
    heads: int = Settings.heads,
    width: int = Settings.width,
    steps: int = Settings.steps,
    seed: int = 0,
    time_limit: float | None = None,
    device: str = "auto",
    overwrite: bool = False,
    monitor: Monitor | None = None,
    vocab_size: int | None = None,
    max_length: int | None = None,
    examples: int | None = None,
    data_seed: int = 0,
    validation: Source | None = None,
    test: Source | None = None,
    causal: bool = False,
    symbols: Sequence[str | int] | None = None,
    reading: ReadOptions | None = None,
    as_published: bool | None = None,
    generate: bool | None = None,
    min_length: int | None = None,
) -> Baseline:
    """Train a standard transformer, and keep the weights that do best on validation data.

    Args:
        source: A task's name, a function from tokens to tokens, a data file or folder, or examples in memory.
        out: The folder for the weights and metrics. Without it, nothing is kept on disk.
        layers, heads, width: The number of blocks, the heads in each, and the width of the residual stream.
        steps: Training steps, of 64 examples each. Training stops sooner if the model is exact.
        seed: The seed of the initial weights and of the order of examples.
        time_limit: Seconds after which training stops with its best weights so far.
        device: A PyTorch device, or "auto" for a CUDA GPU if there is one.
        overwrite: Replace a baseline that `out` already holds. One that is cut short goes beside a finished one.
        monitor: Receives notes and progress.
        vocab_size, max_length, min_length, examples, data_seed, as_published: How to draw or split, as in `learn`.
        validation, test, causal, symbols, reading, generate: The other data, and how to read it, as in `learn`.

    Returns:
        The `model`, which can be called on tokens, its `metrics` and its `folder`, with `predict` and `save`.

    Raises:
        TprogError: If an option is out of range, the examples cannot be read, or `out` holds something else.

    Example:
        >>> tprog.baseline("sort", examples=50, steps=2)
        <Baseline: ... parameters, ...% of test tokens right>
    """
    watch, monitor = Stopwatch(), replace(monitor) if monitor else Monitor()
    if time_limit is not None:  # the command has started its own, before it loaded PyTorch
        monitor.start(time_limit)
    settings, options = settings_from(locals(), Settings), settings_from(locals(), SourceOptions)
    processor = choose_device(device, monitor.say)
    with contextlib.ExitStack() as stack:
        workspace = None if out is None else stack.enter_context(_baseline_workspace(Path(out), source, overwrite))
        seconds = monitor.seconds_for_examples()
        with monitor.preparing():
            scorer = Scorer(load_source(source, options, seconds))
        for note in scorer.splits.notes:
            monitor.say(note)
        with torch_threads(min(torch.get_num_threads(), thread_count(None))):
            return fit_baseline(scorer, settings, processor, monitor, watch, workspace)


def fit_baseline(
    scorer: Scorer, settings: Settings, device: Device, monitor: Monitor, watch: Stopwatch, workspace: Workspace | None
) -> Baseline:
    """Trains on examples that are already read, scores every split, and publishes the result in any workspace."""
    splits, dataset = scorer.splits, scorer.splits.dataset.without_empty_inputs()
    longest = max([dataset.max_length, *(len(example.tokens) for example in dataset.validation + splits.test)])
    model, curve, finished = train(replace(dataset, max_length=longest), settings, device, monitor)
    examples = dict.fromkeys(splits.test + splits.dataset.validation + splits.dataset.train[:_KEPT_EXAMPLES])
    kept = () if model.vocabulary is None else tuple(examples)[:_KEPT_EXAMPLES]
    metrics = {
        "source": splits.source,
        "method": "baseline",
        "seed": settings.seed,
        "operations": None,
        "parameters": model.config.architecture.parameters,
        "settings": asdict(settings),
        "finished": finished,
        "notes": list(splits.notes),
    }
    formats: Any = {name: getattr(dataset, name) for name in ("tokenizer", "input_format", "output_format")}
    trained = Baseline(model, metrics, kept, reader=Program((), TOKENS, model.vocabulary, **formats))
    with workspace.rescuing(trained.save_weights, monitor) if workspace else contextlib.nullcontext():
        metrics |= scorer.score(model, monitor.until(Stage.SCORING)).metrics
        metrics |= {"seconds": watch.seconds, "curve": curve}
        return trained.publish(workspace, monitor) if workspace else trained


@contextlib.contextmanager
def _baseline_workspace(folder: Path, source: object, overwrite: bool) -> Iterator[Workspace]:
    """A folder that holds anything but a baseline is refused, even with `overwrite`."""
    with open_workspace(folder, source, overwrite=overwrite or (folder / runs.PROGRAM).exists()) as workspace:
        if runs.PROGRAM in own_files(folder, (runs.PROGRAM, runs.WEIGHTS)):
            raise TprogError(f"{folder} holds a program, which `tprog baseline` did not write. Choose another --out.")
        yield workspace
