"""`tprog compile`: settle the vocabulary and the length, compile, and write the folder."""

from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tprog.compiler.weights import check_positions, compile_weights
from tprog.data.examples import Examples, vocabulary_of
from tprog.emit import emit_python
from tprog.errors import TprogError, counted
from tprog.program import Layout, Program
from tprog.program.checked import EDITED, Checked
from tprog.progress import Monitor
from tprog.rasp.programs import Vocabulary, read_vocabulary
from tprog.store import runs
from tprog.store.atomic import write_atomically
from tprog.store.claims import noticing_edits
from tprog.store.folder import locked
from tprog.store.manifest import own_files
from tprog.store.program_json import save_program
from tprog.store.runs import CONFIG, WEIGHT_FILES, WEIGHTS, run_folder
from tprog.store.workspace import STATE, Workspace
from tprog.targets import Target, find_target
from tprog.transformer.files import Config, save_weights
from tprog.verification.before_saving import MOST_INPUTS, check_forms
from tprog.verification.forms import emitted_form, model_form

if TYPE_CHECKING:
    from tprog.transformer.model import CompiledModel

DEFAULT_LENGTH, REALISTIC_LENGTH = 32, 8
_PRODUCTS_TO_CHECK, _FEWEST_CHECKED = 10**11, 10  # the products of a few seconds, and inputs


@dataclass(frozen=True, repr=False)
class Compilation:
    """What `compile` made. `program` states the vocabulary and the length that the weights take."""

    folder: Path | None
    program: Program
    model: "CompiledModel"
    notes: tuple[str, ...]

    @property
    def config(self) -> Config:
        return self.model.config

    def __repr__(self) -> str:
        sizes = self.config.architecture
        size = f"{counted(sizes.n_layers, 'layer')}, {counted(sizes.parameters, 'parameter')}"
        return f"<Weights in {self.folder or 'memory'}: {size}, for up to {counted(self.config.max_length, 'token')}>"

    def summary(self) -> dict[str, Any]:
        sizes = self.config.architecture
        return {
            "out": self.folder and str(self.folder),
            "operations": len(self.program.operations),
            "vocabulary_size": len(self.program.vocabulary or ()),
            "max_length": self.config.max_length,
            **{name: getattr(sizes, name) for name in ("n_layers", "n_heads", "d_model", "d_head", "d_mlp")},
            "parameters": sizes.parameters,
            "edges": len(self.config.edges),
            "pairs": len(self.model.pairs),
            "realistic": self.config.realistic and asdict(self.config.realistic),
            "notes": list(self.notes),
        }


def compile_program(
    target: Target,
    out: runs.PathLike | None = None,
    *,
    vocabulary: Vocabulary | None = None,
    max_length: int | None = None,
    overwrite: bool = False,
    realistic: bool = False,
    seed: int = 0,
    monitor: Monitor | None = None,
) -> Compilation:
    """Compile a program to the weights of a plain transformer that gives the same outputs.

    Args:
        target: A run's folder, a `program.json`, `FILE.py:NAME`, a `Program`, a result or a RASP expression.
        out: The folder to write. The default is the run's own; for any other target, they stay in memory.
        vocabulary: The tokens that the weights take. The default is the program's, or those of its examples.
        max_length: The most tokens in an input, with any completion. By default the program's limit, or at least 32.
        overwrite: Whether to replace the weights, or a compiled program, in `out`.
        realistic: Train dense weights to follow the program's circuit, which takes minutes, and is not exact.
        seed, monitor: The seed of that training and of the pairs that edges are measured on, and what shows progress.

    Returns:
        The `model`, its `folder`, the `program` as compiled, the model's `config`, and `notes` on defaults and limits.

    Raises:
        TprogError: If the weights would be too large, no vocabulary is known, or `out` holds something else.

    Example:
        >>> tprog.compile(rasp.library.hist(), "hist", vocabulary="a b", max_length=4)
        <Weights in hist: 1 layer, ... parameters, for up to 4 tokens>
    """
    found, run, monitor = find_target(target), run_folder(target), monitor or Monitor()
    if seed < 0:
        raise TprogError(f"--seed is {seed}. Use 0 or more.")
    if max_length is not None and max_length < 1:
        raise TprogError(f"--max-length is {max_length}. Use 1 or more.")
    own = noticing_edits(found) if isinstance(found, Program) else None
    learned = target.as_run().folder if isinstance(target, runs.Finished) else run
    examples = runs.Run(learned).test_examples() if learned and (learned / runs.TEST_EXAMPLES).exists() else ()
    notes: list[str] = []
    tokens = _settle_vocabulary(own, read_vocabulary(vocabulary), examples, notes)
    max_length = _settle_length(own, max_length, () if realistic else examples, notes, realistic)
    if isinstance(found, Program):
        program = replace(own or found, vocabulary=tokens, max_length=max_length)
    else:
        from tprog.verification.proof.side_conditions import compilable

        check_positions(found.layout, max_length)
        program = compilable(found, tokens, max_length)
    notes += _unchecked(program.checked, max_length)
    # The tokens of its examples may be private, so only the weights list them.
    stored = replace(program, vocabulary=None) if own and own.vocabulary is None and vocabulary is None else program
    if out is None and run is None:
        return Compilation(None, program, _model(program, realistic, seed, monitor, notes), tuple(notes))
    folder = Path(out if out is not None else run or "")
    with locked(folder):
        kept = _program_that_stays(folder, (own, program, stored), overwrite)
        source = None if kept and (folder / runs.SOURCE).exists() else emit_python(kept or stored).text
        only = [*WEIGHT_FILES, *[runs.SOURCE] * bool(source)] if kept else []
        workspace = Workspace(folder, overwrite=True, only=only)
        if source:
            check_forms(kept or stored, [emitted_form(source, kept or stored)])
        model = _model(program, realistic, seed, monitor, notes)

        def save(place: Path) -> None:
            save_weights(place, model.config, model.tensors, model.subspaces, model.pairs)

        with (
            workspace.rescuing(save, monitor),
            workspace.publishing(monitor, finished=not (realistic and monitor.expired())) as draft,
        ):
            if kept is None:
                save_program(stored, draft.folder / runs.PROGRAM)
                draft.save_claim(stored)
            if source:
                write_atomically(draft.folder / runs.SOURCE, source)
            save(draft.folder)
    return Compilation(workspace.saved, program, model, tuple(notes))


def _model(program: Program, realistic: bool, seed: int, monitor: Monitor, notes: list[str]) -> "CompiledModel":
    """Exact weights are compared with the interpreter. Realistic ones state how often they agree with it."""
    exact = None if realistic else compile_weights(program)
    # PyTorch loads only once the program has proved to fit.
    from tprog.compiler.ground_truth import note_on_idle_nodes, with_measured_edges
    from tprog.compiler.realistic.training import train_realistic
    from tprog.transformer.model import CompiledModel

    model = CompiledModel.from_tensors(*exact) if exact else train_realistic(program, seed, monitor)
    if exact:
        sizes = model.config.architecture
        inputs = min(MOST_INPUTS, max(_FEWEST_CHECKED, _PRODUCTS_TO_CHECK // (sizes.parameters * sizes.n_ctx)))
        check_forms(program, [model_form(model, "weights", program)], inputs)
    model = with_measured_edges(model, program, seed)
    notes += note_on_idle_nodes(model.config)
    return model


def _settle_vocabulary(
    program: Program | None, asked: tuple[str | int, ...] | None, examples: Examples, notes: list[str]
) -> tuple[str | int, ...]:
    if asked is not None:
        if program is not None:
            replace(program, max_length=None).read(asked)
        return asked
    if program is not None and program.vocabulary is not None:
        return program.vocabulary
    seen = (program and program.known_tokens) or vocabulary_of(t for example in examples for t in example.tokens)
    if program is None or not seen:
        raise TprogError("Weights need a fixed list of tokens, and this program has none. Pass --vocabulary 'a b c'.")
    which = "examples" if program.known_tokens else "test examples"
    notes.append(
        f"The program takes {program.takes}; the weights take the {len(seen):,} of its {which}, "
        f"which their {CONFIG} lists (--vocabulary)."
    )
    return seen


def _settle_length(
    program: Program | None, asked: int | None, examples: Examples, notes: list[str], realistic: bool
) -> int:
    limit = program.max_length if program else None
    if asked and limit and asked > limit:
        raise TprogError(
            f"--max-length is {asked}, but this program is defined for up to {limit} tokens. Ask for less."
        )
    if stated := asked or limit:
        return stated
    layout = program.layout if program else Layout()
    chosen = max(
        [REALISTIC_LENGTH if realistic else DEFAULT_LENGTH, *(len(example.tokens_read(layout)) for example in examples)]
    )
    most = f"up to {chosen} tokens" + ", with the completion" * layout.generates
    notes.append(f"The program takes inputs of any length; the weights take {most} (--max-length).")
    return chosen


def _unchecked(checked: Checked | None, max_length: int) -> list[str]:
    """Weights cannot warn when they run, so what a learned program would say then is said now."""
    if checked is not None and checked.is_void:
        return [EDITED]
    if checked is not None and max_length > checked.longest:
        return [f"The program was checked only on inputs of {checked.lengths}, so longer ones may go wrong."]
    return []


def _program_that_stays(folder: Path, programs: tuple[Program | None, ...], overwrite: bool) -> Program | None:
    """The folder's own, if it is one of these. Refuses to replace what the user did not ask to."""
    weights = own_files(folder, WEIGHT_FILES)
    held = runs.Run(folder).program() if (folder / runs.PROGRAM).exists() else None
    is_run = (folder / runs.METRICS).exists()
    if held is None and (stray := [*weights, *(n for n in (runs.METRICS, runs.SOURCE) if (folder / n).exists())]):
        raise TprogError(f"{folder} holds a {stray[0]} that `tprog compile` did not write. Choose another --out.")
    keeps = held is not None and held in programs
    if (is_run and not keeps) or (held is None and (folder / runs.CHECKPOINT / STATE).exists()):
        raise TprogError(f"{folder} holds a run that learned another program. Choose another --out.")
    if not overwrite and held is not None and not keeps:
        raise TprogError(f"{folder} holds another program. Choose another --out, or pass --overwrite to replace it.")
    if not overwrite and (folder / WEIGHTS).exists():
        raise TprogError(f"{folder} already holds weights. Choose another --out, or pass --overwrite to replace them.")
    return held if keeps else None
