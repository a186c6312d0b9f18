"""From what a user names to a `Network` and its queries. Every mistake in either is refused here, before long work."""

import os
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from random import Random
from typing import Any

import torch
from torch import nn

from tprog import hugging_face
from tprog.data.examples import Example, Examples
from tprog.data.user_code import is_reference, load_attribute
from tprog.decompiler.networks.inputs import Fields, Row, queries_of, read_rows
from tprog.decompiler.networks.inspection import inspected, size_in_use, stated_sizes
from tprog.decompiler.networks.network import (
    Network,
    Query,
    copy_of,
)  # fmt: skip
from tprog.decompiler.networks.token_names import Names, Tokens, ids_by_text, listed_names, read_token_names
from tprog.errors import TprogError
from tprog.learning.baseline import Baseline
from tprog.program import Layout
from tprog.program.values import value_of
from tprog.sampling import draw_inputs, spread_over
from tprog.store import runs
from tprog.store.stamps import is_stamped
from tprog.transformer.load import load_weights
from tprog.transformer.model import CompiledModel

MAX_PARAMETERS, MAX_POSITIONS = 500_000_000, 1024
_DRAWN_INPUTS, _TOKENS_SHOWN = 4000, 6

Model = runs.PathLike | Any


def load_network(
    model: Model, inputs: Sequence[Fields], tokens: Tokens | None, sets: bool, seed: int
) -> tuple[Network, list[Query]]:
    """The network's `notes` say how anything unusual was read."""
    rows, notes = read_rows(inputs)
    names = None if tokens is None else read_token_names(tokens)
    with torch.no_grad():
        network, queries = _loaded(model, rows, names, sets, seed)
    return replace(network, notes=(*notes, *network.notes)), queries


def folder_of(model: Model) -> Path | None:
    """One that does not exist is a name on the Hugging Face Hub."""
    if not isinstance(model, str | os.PathLike) or is_reference(model):
        return None
    if not (folder := Path(model)).exists() and (folder.is_absolute() or Path(folder.parts[0]).exists()):
        raise TprogError(f"There is no folder {folder}. Name a model's folder, one on the Hub, or FILE.py:NAME.")
    if (folder / runs.PROGRAM).exists() and not (folder / runs.CONFIG).exists():
        raise TprogError(f"{folder} holds a program, and no weights. Run `tprog compile {folder}` first.")
    return folder


def _loaded(model: Model, rows: list[Row], names: Names | None, sets: bool, seed: int) -> tuple[Network, list[Query]]:
    folder, examples = folder_of(model), model.examples if isinstance(model, Baseline) else ()
    if folder is not None and is_stamped(folder / runs.CONFIG):
        model, run = load_weights(folder), runs.Run(folder)
        examples = run.examples(runs.NETWORK_EXAMPLES) if (folder / runs.NETWORK_EXAMPLES).exists() else ()
    elif is_reference(model):
        model = load_attribute(str(model), lambda item: isinstance(item, nn.Module | CompiledModel))
    if isinstance(own := model if isinstance(model, nn.Module) else getattr(model, "model", model), CompiledModel):
        if names is not None or sets:
            raise TprogError("tprog's own weights name their tokens, and give one each. Leave out --tokens and --sets.")
        return _own_network(own, rows, examples, seed)
    tokenizer = None
    if folder is not None:
        model = hugging_face.load_model(folder, _check_size)
        tokenizer = None if names else hugging_face.load_tokenizer(folder) or hugging_face.load_auto_tokenizer(folder)
    elif isinstance(model, nn.Module):
        _check_size(model)
        model = copy_of(model)
    else:
        kind = "class, and not an instance" if isinstance(model, type) else type(model).__name__
        raise TprogError(f"The model is a {kind}. Give a PyTorch module from ids to logits.")
    if not rows:
        raise TprogError(
            'This model needs --inputs FILE, with lines like {"input": [2, 0, 1]}, as the model sees them.'
        )
    return _network(prepared(model), rows, names, tokenizer, sets)


def _check_size(module: nn.Module) -> None:
    if (count := sum(parameter.numel() for parameter in module.parameters())) > MAX_PARAMETERS:
        raise TprogError(
            f"The model has {count:,} parameters, and the limit is {MAX_PARAMETERS:,}. Decompile a smaller one."
        )


def prepared(module: nn.Module) -> nn.Module:
    """Changed in place, so that it runs on the CPU, and any Hugging Face model in it shows its attention."""
    part: Any
    for part in module.modules():
        if hasattr(type(part), "set_attn_implementation"):
            part.set_attn_implementation("eager")
            part.config.use_cache = False
            if getattr(part.config, "pad_token_id", None) is None or (part.can_generate() and part is module):
                part.config.pad_token_id = -1  # nothing is padded, and the library would warn, or refuse a batch
            if part is module:
                part.float()
    return module.cpu().eval().requires_grad_(False)


def _own_network(model: CompiledModel, rows: list[Row], examples: Examples, seed: int) -> tuple[Network, list[Query]]:
    config = model.config
    if model.vocabulary is None:
        raise TprogError("These weights read natural language, and the search needs symbols. Use `tprog learn`.")
    module, symbols = prepared(copy_of(model.transformer)), list(map(str, model.vocabulary))
    network = Network(module, config.tokens, config.classes, config.layout, config.max_length, compiled=model)
    if rows:
        if config.layout.generates and (row := next((row for row in rows if row.scored), None)):
            raise TprogError(f'{row.place} has "scored", but these weights generate. Give prompts alone.')
        return network, queries_of(rows, str, symbols, network.longest, "Use plain tokens, without marks.")
    if queries := [query for example in examples if (query := _query_of(example)).tokens and query.scored != ()]:
        return network, list(dict.fromkeys(queries))
    drawn = draw_inputs(symbols, spread_over(range(1, network.longest + 1), _DRAWN_INPUTS), Random(seed))
    return network, list(map(Query, dict.fromkeys(drawn)))


def _query_of(example: Example) -> Query:
    scored = tuple(at for at, token in enumerate(example.output) if token is not None)
    return Query(example.tokens, scored if None in example.output else None)


def _network(
    module: nn.Module, rows: Sequence[Row], names: Names | None, tokenizer: Any, sets: bool
) -> tuple[Network, list[Query]]:
    """Numbers in the rows are ids, and strings are names, or else what the tokenizer decodes a token to."""
    size, positions = stated_sizes(module)
    if names and size and max(names) >= size:
        raise TprogError(f"The token names go up to the id {max(names):,}, but the model has {size:,} ids. Check them.")
    if tokenizer is not None:
        names = {number: name for name, number in tokenizer.get_vocab().items()}
    tokens, most = (
        listed_names(names, size or size_in_use(names, rows)),
        min(positions or MAX_POSITIONS, MAX_POSITIONS),
    )
    known, decoded = set(tokens), cache(lambda: {} if tokenizer is None else ids_by_text(tokenizer))

    def name_of(token: str | int) -> str | int:
        number = token if isinstance(token, int) else -1 if token in known else decoded().get(token, -1)
        return tokens[number] if 0 <= number < len(tokens) else token

    advice = f"Numbers are ids, and its ids are 0 to {len(tokens) - 1}. "
    advice += "Strings are names." if names else "For names, list them in id order in --tokens FILE."
    queries = queries_of(rows, name_of, tokens, most, advice)
    network = Network(module, list(map(value_of, tokens)), tokens, Layout(), 0, sets)
    network = inspected(network, names, rows, queries, positions and most)
    if names and (row := next((row for row in rows if not known.issuperset(row.tokens)), None)):
        written, named = list(row.tokens[:_TOKENS_SHOWN]), list(map(name_of, row.tokens[:_TOKENS_SHOWN]))
        network = replace(network, notes=(f"The program reads tokens by name: {written} is {named}.", *network.notes))
    return network, [Query(query.tokens) if network.layout.gives_label else query for query in queries]
