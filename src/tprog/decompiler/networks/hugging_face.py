"""A Hugging Face folder as a module and a token list. Nothing is downloaded, and none of the folder's code runs."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
from torch import nn

from tprog.errors import TprogError

MAX_PARAMETERS = 500_000_000

_TOKENIZER_FILES = ("tokenizer.json", "vocab.json", "vocab.txt", "tokenizer.model")
_LOCAL: dict[str, Any] = {"local_files_only": True, "trust_remote_code": False}
_HEADS = ("MaskedLM", "SequenceClassification", "TokenClassification")


def check_size(module: nn.Module) -> None:
    if (count := sum(parameter.numel() for parameter in module.parameters())) > MAX_PARAMETERS:
        raise TprogError(
            f"The model has {count:,} parameters, and the limit is {MAX_PARAMETERS:,}. Decompile a smaller one."
        )


def load_model(folder: Path) -> tuple[nn.Module, list[str] | None]:
    """The model, and a classifier's labels."""
    with _transformers(folder) as transformers:
        config = transformers.AutoConfig.from_pretrained(folder, **_LOCAL)
        head = next((head for head in _HEADS if any(head in name for name in config.architectures or ())), "CausalLM")
        if config.is_encoder_decoder:
            raise ValueError("it has an encoder and a decoder")
        kind = getattr(transformers, f"AutoModelFor{head}")
        with torch.device("meta"):
            check_size(kind.from_config(config, trust_remote_code=False))
        model, loading = kind.from_pretrained(
            folder, weights_only=True, dtype=torch.float32, attn_implementation="eager", output_loading_info=True,
            **_LOCAL,
        )  # fmt: skip
        if missing := sorted(loading["missing_keys"]):
            raise ValueError(f"its weights lack {missing[0]}")
    model.config.use_cache = False
    if head == "CausalLM" or getattr(config, "pad_token_id", None) is None:
        model.config.pad_token_id = -1  # nothing is padded, and the library would warn, or refuse a batch
    return model, [config.id2label[n] for n in range(config.num_labels)] if "Classification" in head else None


def load_token_names(folder: Path) -> dict[int, str] | None:
    """None without a tokenizer's file, for which the library would silently give an empty one."""
    if not any((folder / name).is_file() for name in _TOKENIZER_FILES):
        return None
    with _transformers(folder) as transformers:
        tokenizer = transformers.AutoTokenizer.from_pretrained(folder, **_LOCAL)
    return {number: name for name, number in tokenizer.get_vocab().items()}


@contextlib.contextmanager
def _transformers(folder: Path) -> Iterator[Any]:
    """The library, without its progress bars and advice. Whatever it raises becomes one message."""
    try:
        import transformers
    except ImportError as error:
        raise TprogError("A Hugging Face folder needs transformers. Install tprog with its `hf` extra.") from error
    logging: Any = transformers.utils.logging
    level, had_bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield transformers
    except TprogError:
        raise
    except Exception as error:
        cause = "it needs code of its own" if "trust_remote_code" in str(error) else _first_sentence(error)
        raise TprogError(
            f"{folder} holds no model that is supported: {cause}. If it is sound, load it in a Python file, as a "
            "module from ids to logits, and pass FILE.py:NAME."
        ) from error
    finally:
        logging.set_verbosity(level)
        if had_bars:
            logging.enable_progress_bar()


def _first_sentence(error: Exception) -> str:
    return str(error).strip().split("\n")[0].split(". ")[0].rstrip(".") or type(error).__name__
