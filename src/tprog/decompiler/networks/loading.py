"""From what a user names to a `Network` and its queries. Every mistake in either is refused here, before long work."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from random import Random
from typing import Any

import torch
from torch import nn

from tprog.data.examples import Example, Examples
from tprog.data.user_code import is_reference, load_attribute
from tprog.decompiler.networks import hugging_face
from tprog.decompiler.networks.inputs import Inputs, Row, read_rows, read_token_names
from tprog.decompiler.networks.inspection import check_rows_are_independent, is_causal, longest_taken, stated_sizes
from tprog.decompiler.networks.network import SET_SEPARATOR, Network, Query, blaming_the_model, copy_of, logits_of
from tprog.errors import TprogError, suggest
from tprog.learning.baseline import Baseline
from tprog.program import Layout
from tprog.program.values import value_of
from tprog.store import runs
from tprog.store.ownership import is_own
from tprog.transformer.load import load_weights
from tprog.transformer.model import CompiledModel

MAX_POSITIONS = 1024
_DRAWN_INPUTS, _TRIED_ROWS = 4000, 8

Model = runs.PathLike | Any
Names = Mapping[int, str]


def load_network(
    model: Model, inputs: Inputs | None, tokens: runs.PathLike | Sequence[str] | None, sets: bool, seed: int
) -> tuple[Network, list[Query]]:
    rows = None if inputs is None else read_rows(inputs)
    names = None if tokens is None else read_token_names(tokens)
    folder, examples = folder_of(model), model.examples if isinstance(model, Baseline) else ()
    if folder is not None and is_own(folder / runs.CONFIG):
        model, run = load_weights(folder), runs.Run(folder)
        examples = run.examples(runs.NETWORK_EXAMPLES) if (folder / runs.NETWORK_EXAMPLES).exists() else ()
    elif is_reference(model):
        model = load_attribute(str(model), lambda item: isinstance(item, nn.Module | CompiledModel))
    if isinstance(own := model if isinstance(model, nn.Module) else getattr(model, "model", model), CompiledModel):
        if names is not None or sets:
            raise TprogError("tprog's own weights name their tokens, and give one each. Leave out --tokens and --sets.")
        return _own_network(own, rows, examples, seed)
    if folder is None and not isinstance(model, nn.Module):
        kind = "class, and not an instance" if isinstance(model, type) else type(model).__name__
        raise TprogError(f"The model is a {kind}. Give a PyTorch module from ids to logits.")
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
    return copy_of(module).cpu().eval().requires_grad_(False)


def _own_network(
    model: CompiledModel, rows: list[Row] | None, examples: Examples, seed: int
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
    if queries := [query for example in examples if (query := _query_of(example)).tokens and query.scored != ()]:
        return network, list(dict.fromkeys(queries))
    random, symbols = Random(seed), list(map(str, model.vocabulary))
    drawn = (random.choices(symbols, k=random.randint(1, network.longest)) for _ in range(_DRAWN_INPUTS))
    return network, list(map(Query, dict.fromkeys(map(tuple, drawn))))


def _query_of(example: Example) -> Query:
    scored = tuple(at for at, token in enumerate(example.output) if token is not None)
    return Query(example.tokens, scored if None in example.output else None)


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
    size, positions = stated_sizes(module.eval().requires_grad_(False))
    if names is not None and size is not None and len(names) > size:
        raise TprogError(f"There are {len(names):,} token names, but the model has {size:,} ids. Check the list.")
    tokens = _named(names, size or _size_in_use(names, rows))
    advice = f"The model's ids are 0 to {len(tokens) - 1}. For names, list them in id order in --tokens FILE."
    advice = advice if names is None else "Check the token list, or leave out --tokens if the inputs are ids."
    _check_rows(rows, set(tokens), min(positions or MAX_POSITIONS, MAX_POSITIONS), advice)
    network = Network(module, list(map(value_of, tokens)), (), Layout(), 0, sets)
    longest = max(rows, key=lambda row: len(row.query.tokens))
    ids, *others = (network.ids([list(map(value_of, row.query.tokens))])[0] for row in (longest, *rows[:_TRIED_ROWS]))
    with torch.no_grad(), blaming_the_model(longest.place):
        logits = logits_of(module, ids[None])
        causal = logits.ndim == 3 and is_causal(module, [ids, *others])
        check_rows_are_independent(module, ids, torch.cat([ids, *others]))
    count = logits.shape[-1]
    is_over_tokens = count == len(tokens) or (logits.ndim == 3 and count > 2)
    classes = labels if labels and len(labels) == count else _named(names if is_over_tokens else None, count)
    if sets and (odd := next((name for name in classes if SET_SEPARATOR in name), None)):
        raise TprogError(f"--sets joins tokens with {SET_SEPARATOR}, which {odd!r} holds. Rename it with --tokens.")
    only_last = all(row.query.scored == (len(row.query.tokens) - 1,) or len(row.query.tokens) == 1 for row in rows)
    layout = Layout("last" if logits.ndim == 2 or only_last else "each", causal)
    most = longest_taken(module, ids, min(positions or len(ids), MAX_POSITIONS))
    network = replace(network, classes=classes, layout=layout, longest=most)
    return network, [Query(row.query.tokens) if layout.gives_label else row.query for row in rows]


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
