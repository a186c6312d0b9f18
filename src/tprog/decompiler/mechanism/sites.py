"""`Site`: a place in a network's residual stream, found and edited through PyTorch's own hooks."""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import torch
from torch import Tensor, nn

from tprog.decompiler.networks.network import logits_of

Edit = Callable[[Tensor], Tensor]
"""Of the stream, as [input, position, width]."""


@dataclass(frozen=True)
class Site:
    """Layer 0 is the embeddings. Modules are named by their paths, so a site serves for a copy of its network too."""

    layer: int
    block: str
    attention: str | None = None  # if the site lies between that module and the rest of the block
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
            written = result[0] if isinstance(result, tuple) else result
            if self.attention is None:
                written = edit(written)
            else:
                written = written + (edit(stream := given[0] + written) - stream)
            return (written, *result[1:]) if isinstance(result, tuple) else written

        with contextlib.ExitStack() as hooks:
            hooks.enter_context(block.register_forward_pre_hook(before, with_kwargs=True))
            if self.layer:
                hooks.enter_context(module.get_submodule(self.attention or self.block).register_forward_hook(after))
            yield

    @torch.no_grad()
    def read(self, module: nn.Module, ids: Tensor) -> list[Tensor]:
        """The stream each time that it passes, which is once."""
        streams = []
        with self.edited(module, lambda stream: streams.append(stream) or stream):  # type: ignore[func-returns-value]
            logits_of(module, ids)
        return streams


def find_sites(module: nn.Module, ids: Tensor) -> list[Site]:
    """In order. They are in the first list of blocks that each take and give the stream; a model may have none."""
    ids = ids[:1].expand(ids.shape[1] + 1, -1)  # so that inputs and positions cannot be mixed up

    def works(site: Site) -> bool:
        try:
            streams = site.read(module, ids)
        except Exception:  # a list of any other kind of module can fail in any way
            return False
        return len(streams) == 1 and streams[0].shape[:-1] == ids.shape

    for (path, blocks), turned in product(list(module.named_modules()), (False, True)):
        if isinstance(blocks, nn.ModuleList | nn.Sequential) and len({type(block) for block in blocks}) == 1:
            names = [f"{path}.{name}".lstrip(".") for name, _ in blocks.named_children()]
            sites = [Site(layer, name, None, turned) for layer, name in enumerate([names[0], *names])]
            if all(map(works, sites)):
                for end in sites[1:]:
                    inner = (replace(end, attention=f"{end.block}.{name}") for name in _attentions(module, end.block))
                    sites += list(filter(works, inner))[:1]
                return sorted(sites, key=lambda site: (site.layer, site.after))
    return []


def _attentions(module: nn.Module, block: str) -> list[str]:
    children = module.get_submodule(block).named_children()
    kinds = ((name, f"{name} {type(child).__name__}".lower()) for name, child in children)
    return [
        name
        for name, kind in kinds
        if ("attn" in kind or "attention" in kind) and "norm" not in kind and "hook" not in kind
    ]
