"""`Site`: a place in a network's residual stream, found and edited through PyTorch's own hooks."""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice, product
from typing import Any

import torch
from torch import Tensor, nn

from tprog.decompiler.networks.network import Network, call_model

Edit = Callable[[Tensor], Tensor]
"""Of the stream, as [input, position, width]."""

_LEAST_TOLERANCE = 2e-3  # of the distance between two inputs' logits


class _Reached(BaseException):
    """Ends a forward pass, with the stream. It passes through a model's own `except Exception`."""


@dataclass(frozen=True)
class Site:
    """Layer 0 is the embeddings. Modules are named by their paths, so a site serves for a copy of its network too."""

    layer: int
    block: str
    attention: str | None = None  # if the site lies between that module and the rest of the block
    is_added: bool = False  # the stream is that module's result plus the block's input, and not its result alone
    position_first: bool = False  # as in PyTorch's own layers by default

    @property
    def after(self) -> str:
        return "embeddings" if not self.layer else "attention" if self.attention else "block"

    @contextlib.contextmanager
    def edited(self, module: nn.Module, change: Edit) -> Iterator[None]:
        block, given = module.get_submodule(self.block), list[Tensor]()

        def edit(stream: Tensor) -> Tensor:
            return change(stream.transpose(0, 1)).transpose(0, 1) if self.position_first else change(stream)

        def before(_: nn.Module, arguments: tuple[Any, ...], options: dict[str, Any]) -> Any:
            name = None if arguments else next(name for name, value in options.items() if isinstance(value, Tensor))
            given[:] = [arguments[0] if name is None else options[name]]
            if self.layer:
                return None
            stream = edit(given[0])
            return ((stream, *arguments[1:]), options) if name is None else (arguments, options | {name: stream})

        def after(_: nn.Module, __: Any, result: Any) -> Any:
            written = _first(result)
            written = written + (edit(stream := given[0] + written) - stream) if self.is_added else edit(written)
            return written if isinstance(result, Tensor) else type(result)([written, *result[1:]])

        with contextlib.ExitStack() as hooks:
            hooks.enter_context(block.register_forward_pre_hook(before, with_kwargs=True))
            if self.layer:
                hooks.enter_context(module.get_submodule(self.attention or self.block).register_forward_hook(after))
            yield

    @torch.no_grad()
    def read(self, module: nn.Module, ids: Tensor) -> Tensor:
        """The stream. The rest of the network is not run."""

        def stop(stream: Tensor) -> Tensor:
            raise _Reached(stream)

        try:
            with self.edited(module, stop):
                call_model(module, ids)
        except _Reached as reached:
            return reached.args[0]
        raise LookupError(f"The model does not run {self.block}.")


@torch.no_grad()
def find_sites(network: Network, ids: Tensor) -> list[Site]:
    """In order, from the first list of blocks that has any. `ids` are a few inputs whose logits differ.

    A site holds all that the rest of the network gets: another input's stream there gives that input's logits.
    """
    module, logits = network.module, network.logits(ids)
    wanted = logits.roll(1, 0)

    def works(site: Site) -> bool:
        try:
            stream = site.read(module, ids)
            with site.edited(module, lambda _: stream.roll(1, 0)):
                missed = (network.logits(ids) - wanted).norm()
            tolerance = max(_LEAST_TOLERANCE, torch.finfo(stream.dtype).eps ** 0.5)
        except Exception:  # a list of any other kind of module can fail in any way
            return False
        return stream.shape[:-1] == ids.shape and bool(missed < tolerance * (logits - wanted).norm())

    for (path, blocks), turned in product(list(module.named_modules()), (False, True)):
        if isinstance(blocks, nn.ModuleList | nn.Sequential) and len({type(block) for block in blocks}) == 1:
            names = [f"{path}.{name}".lstrip(".") for name, _ in blocks.named_children()]
            first, *ends = (Site(layer, name, position_first=turned) for layer, name in enumerate([names[0], *names]))
            if sites := list(filter(works, ends)):
                for end in ends:
                    joins = product(_writers(module, end.block, ids), (True, False))
                    inner = (replace(end, attention=name, is_added=is_added) for name, is_added in joins)
                    sites += islice(filter(works, inner), 1)
                return sorted([*filter(works, [first]), *sites], key=lambda site: (site.layer, site.after))
    return []


def left_out(sites: list[Site]) -> list[dict[str, Any]]:
    """The places, up to the last site, that are not among these."""
    places = [(0, "embeddings"), *product(range(1, sites[-1].layer + 1), ("attention", "block"))] if sites else []
    found = {(site.layer, site.after) for site in sites}
    return [{"layer": layer, "after": after} for layer, after in places if (layer, after) not in found]


def _writers(module: nn.Module, block: str, ids: Tensor) -> list[str]:
    """The block's attention, and then any norms or projections that only its result passes through."""
    names, results = list[str](), list[Any]()

    def record(name: str, child: nn.Module, arguments: tuple[Any, ...], result: Any) -> None:
        kind = f"{name} {type(child).__name__}".lower()
        attends = ("attn" in kind or "attention" in kind) and "norm" not in kind and "hook" not in kind
        follows = any(given is earlier for given in arguments[:1] for earlier in results)
        if attends or (follows and sum(weight.ndim > 1 for weight in child.parameters()) < 2):
            names.append(f"{block}.{name}")
            results.append(_first(result))

    with contextlib.ExitStack() as hooks:
        for name, child in module.get_submodule(block).named_children():
            hooks.enter_context(child.register_forward_hook(partial(record, name)))
        call_model(module, ids)
    return names


def _first(result: Any) -> Any:
    return result[0] if isinstance(result, tuple | list) else result
