"""From what a user names to a `Network` and its queries. Every mistake in either is refused here, before long work."""

import copy
import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from random import Random
from typing import Any

import torch
from torch import nn

from tprog.data.user_code import is_reference, load_attribute
from tprog.decompiler.networks import hugging_face
from tprog.decompiler.networks.inputs import Inputs, Row, read_rows, read_token_names
from tprog.decompiler.networks.network import SET_SEPARATOR, Network, Query, logits_of
from tprog.errors import TprogError, suggest
from tprog.program import Layout
from tprog.program.values import value_of
from tprog.store import runs
from tprog.store.ownership import is_own
from tprog.transformer.load import load_weights
from tprog.transformer.model import CompiledModel

MAX_POSITIONS = 1024
_DRAWN_INPUTS = 4000

Model = runs.PathLike | Any
Names = Mapping[int, str]


def load_network(
    model: Model, inputs: Inputs | None, tokens: runs.PathLike | Sequence[str] | None, sets: bool, seed: int
) -> tuple[Network, list[Query]]:
    rows = None if inputs is None else read_rows(inputs)
    names = None if tokens is None else read_token_names(tokens)
    folder = folder_of(model)
    if folder is not None and is_own(folder / runs.CONFIG):
        model = load_weights(folder)
    elif is_reference(model):
        model = load_attribute(str(model), lambda item: isinstance(item, nn.Module | CompiledModel))
    if isinstance(own := model if isinstance(model, nn.Module) else getattr(model, "model", model), CompiledModel):
        if names is not None or sets:
            raise TprogError("tprog's own weights name their tokens, and give one each. Leave out --tokens and --sets.")
        return _own_network(own, rows, folder, seed)
    if folder is None and not isinstance(model, nn.Module):
        raise TprogError(f"The model is a {type(model).__name__}. Give a PyTorch module from ids to logits.")
    if rows is None:
        raise TprogError(
            'This model needs --inputs FILE, with lines like {"input": [2, 0, 1]}, as the model sees them.'
        )
    if isinstance(model, nn.Module):
        hugging_face.check_size(model)
        return _network(_copy(model), rows, names, None, sets)
    assert folder is not None
    module, labels = hugging_face.load_model(folder)
    return _network(module, rows, names or _fitting(hugging_face.load_token_names(folder), rows), labels, sets)


def folder_of(model: Model) -> Path | None:
    if not isinstance(model, str | os.PathLike) or is_reference(model):
        return None
    if not (folder := Path(model)).is_dir():
        what = f"{folder} is a file" if folder.exists() else f"There is no folder {folder}"
        raise TprogError(
            f"{what}. Name the folder that holds a model's {runs.CONFIG}, or load the model in a Python file "
            "and pass FILE.py:NAME. Nothing is downloaded."
        )
    if not (folder / runs.CONFIG).is_file():
        advice = f"Run `tprog compile {folder}` first" if (folder / runs.PROGRAM).exists() else "Name a model's folder"
        raise TprogError(f"{folder} holds no {runs.CONFIG}, and so no weights. {advice}.")
    return folder


def _copy(module: nn.Module) -> nn.Module:
    """The user's own stays as it is."""
    return copy.deepcopy(module).cpu().eval().requires_grad_(False)


def _own_network(
    model: CompiledModel, rows: list[Row] | None, folder: Path | None, seed: int
) -> tuple[Network, list[Query]]:
    config = model.config
    if model.vocabulary is None:
        raise TprogError("These weights read natural language, and the search needs symbols. Use `tprog learn`.")
    network = Network(_copy(model.transformer), config.tokens, config.classes, config.layout, config.max_length)
    network = replace(network, compiled=model)
    if rows is not None:
        _check_rows(
            rows, {str(token) for token in model.vocabulary}, network.longest, "Use plain tokens, without marks."
        )
        if config.layout.generates and (row := next((row for row in rows if row.query.scored), None)):
            raise TprogError(f'{row.place} has "scored", but these weights generate. Give prompts alone.')
        return network, [row.query for row in rows]
    if folder is not None and (folder / runs.TEST_EXAMPLES).exists() and not (folder / runs.PROGRAM).exists():
        examples = [example for example in runs.Run(folder).test_examples() if example.tokens]
        scored = ([at for at, token in enumerate(example.output) if token is not None] for example in examples)
        pairs = [(e, at) for e, at in zip(examples, scored) if at or None not in e.output]
        return network, list(dict.fromkeys(Query(e.tokens, tuple(at) if None in e.output else None) for e, at in pairs))
    random, symbols = Random(seed), list(map(str, model.vocabulary))
    drawn = (random.choices(symbols, k=random.randint(1, network.longest)) for _ in range(_DRAWN_INPUTS))
    return network, list(map(Query, dict.fromkeys(map(tuple, drawn))))


def _fitting(names: Names | None, rows: Sequence[Row]) -> Names | None:
    """A folder's own names, unless the inputs are ids."""
    if names is None or not all(row.is_numbers for row in rows):
        return names
    written = {token for row in rows for token in row.query.tokens}
    if not written <= set(names.values()):
        return None
    if token := next((token for token in sorted(written) if names.get(int(token)) != token), None):
        raise TprogError(
            f"In {rows[0].place} and after it, {token} could be an id or the token of that name. "
            'Write names, as strings like "1".'
        )
    return names


def _network(
    module: nn.Module, rows: Sequence[Row], names: Names | None, labels: list[str] | None, sets: bool
) -> tuple[Network, list[Query]]:
    size, positions = _stated_sizes(module)
    if names is not None and size is not None and len(names) > size:
        raise TprogError(f"There are {len(names):,} token names, but the model has {size:,} ids. Check the list.")
    tokens = _named(names, size or _size_in_use(names, rows))
    advice = f"The model's ids are 0 to {len(tokens) - 1}. For names, list them in id order in --tokens FILE."
    advice = advice if names is None else "Check the token list, or leave out --tokens if the inputs are ids."
    _check_rows(rows, set(tokens), min(positions or MAX_POSITIONS, MAX_POSITIONS), advice)
    network = Network(module.eval().requires_grad_(False), list(map(value_of, tokens)), (), Layout(), 0, sets)
    longest = max(rows, key=lambda row: len(row.query.tokens))
    ids = network.ids([list(map(value_of, longest.query.tokens))])
    logits = _tried(module, ids, longest.place)
    classes = labels or _named(names, logits.shape[-1])
    if sets and (odd := next((name for name in classes if SET_SEPARATOR in name), None)):
        raise TprogError(f"--sets joins tokens with {SET_SEPARATOR}, which {odd!r} holds. Rename it with --tokens.")
    only_last = all(row.query.scored == (len(row.query.tokens) - 1,) or len(row.query.tokens) == 1 for row in rows)
    causal = logits.ndim == 3 and _is_causal(network, rows)
    layout = Layout("last" if logits.ndim == 2 or only_last else "each", causal)
    network = replace(network, classes=classes, layout=layout, longest=min(positions or ids.shape[1], MAX_POSITIONS))
    return network, [Query(row.query.tokens) if layout.gives_label else row.query for row in rows]


def _stated_sizes(module: Any) -> tuple[int | None, int | None]:
    """The number of ids and of positions, where the model tells them."""
    settings = getattr(module, "cfg", None) or getattr(module, "config", None)

    def first(*names: str) -> int | None:
        return next((size for name in names if isinstance(size := getattr(settings, name, 0), int) and size > 0), None)

    tables = [(name, part.num_embeddings) for name, part in module.named_modules() if isinstance(part, nn.Embedding)]
    by_position = [size for name, size in tables if "pos" in name or "wpe" in name]
    by_token = [size for name, size in tables if "pos" not in name and "wpe" not in name]
    return (
        first("d_vocab", "vocab_size") or max(by_token, default=None),
        first("n_ctx", "max_position_embeddings", "block_size") or min(by_position, default=None),
    )


def _size_in_use(names: Names | None, rows: Sequence[Row]) -> int:
    ids = (int(token) for row in rows for token in row.query.tokens if token.isdecimal() and len(token) < 7)
    return 1 + max(names or ids, default=0)


def _named(names: Names | None, size: int) -> list[str]:
    return [str(number) if names is None else names.get(number, f"<id:{number}>") for number in range(size)]


def _check_rows(rows: Sequence[Row], known: set[str], longest: int, advice: str) -> None:
    for row in rows:
        if (token := next((token for token in row.query.tokens if token not in known), None)) is not None:
            hint = "" if isinstance(value_of(token), int) else suggest(token, sorted(known)[:1000])
            raise TprogError(f"{row.place} has {token!r}, which is no token of the model.{hint} {advice}")
        if len(row.query.tokens) > longest:
            raise TprogError(
                f"{row.place} has {len(row.query.tokens):,} tokens, and the limit for this model is {longest:,}. "
                "Shorten it or leave it out."
            )


@torch.no_grad()
def _tried(module: nn.Module, ids: torch.Tensor, place: str) -> torch.Tensor:
    try:
        return logits_of(module, ids)
    except TprogError:
        raise
    except Exception as error:
        raise TprogError(
            f"The model fails on {place}: {type(error).__name__}: {str(error).strip()[:200].rstrip('.')}. It must take "
            "a tensor of ids as [input, position]; check those, and the input's length."
        ) from error


@torch.no_grad()
def _is_causal(network: Network, rows: Sequence[Row]) -> bool:
    """Whether changing the second half of some inputs leaves the first half's logits as they were."""
    for row in [row for row in rows if len(row.query.tokens) > 1][:8]:
        ids = network.ids([list(map(value_of, row.query.tokens))] * 2)
        half = ids.shape[1] // 2
        ids[1, half:] = (ids[1, half:] + 1) % len(network.tokens)
        before, after = _tried(network.module, ids, row.place)[:, :half]
        if (before - after).abs().max() > 1e-5 * before.abs().max():
            return False
    return True
