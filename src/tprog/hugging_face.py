"""A Hugging Face model's tokenizer, embeddings or whole module. None of the model's own code runs.

A `source` is a folder, or else a name on the Hub, whose files are then fetched.
"""

import contextlib
import json
import re
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any

from tprog.budget import bounded
from tprog.errors import TprogError

Source = str | Path

_CONFIG, _ADAPTER = "config.json", "adapter_config.json"
_SAFE_WEIGHTS = ("model.safetensors", "model.safetensors.index.json")
_PICKLED_WEIGHTS = ("pytorch_model.bin", "pytorch_model.bin.index.json")
FIRST_SAFE_TORCH = "2.10"  # that loads a pickle without running code in it: CVE-2026-24747
_EMBEDDINGS = re.compile(r"(^|\.)(word_embeddings|wte|embed_tokens|embed_in|shared|tok_embeddings)\.weight$")
_TOKENIZER_FILES = ("tokenizer.json", "vocab.json", "vocab.txt", "tokenizer.model", "spiece.model")
_HEADS = ("MaskedLM", "SequenceClassification", "TokenClassification")
_LOAD_IT = "load it in a Python file, as a module from ids to logits, and pass FILE.py:NAME"
_OTHER_FORMATS = {".gguf": "GGUF", ".onnx": "ONNX", ".h5": "TensorFlow", ".keras": "Keras", ".msgpack": "Flax"}
_CHECKPOINTS = (".safetensors", ".bin", ".pt", ".pth", ".ckpt", ".pkl")


def load_tokenizer(source: Source) -> Any:
    """A `tokenizers.Tokenizer` that does not pad, or None without a `tokenizer.json`."""
    with _reading(source):
        path = _file(source, _TOKENIZER_FILES[0])
        return path and _parsed_tokenizer(path.read_bytes())


def load_auto_tokenizer(source: Source) -> Any:
    """As transformers reads it. None without its files, for which that would silently give an empty one."""
    with _transformers(source) as transformers:
        files = _file(source, *_TOKENIZER_FILES)
        return files and transformers.AutoTokenizer.from_pretrained(Path(source).as_posix(), trust_remote_code=False)


def token_text(tokenizer: Any, number: int) -> str:
    """What a token decodes to within a text, such as ` Cleo` for `ĠCleo`. Alone, it may lose its space."""
    once, twice = (tokenizer.decode([number] * count, skip_special_tokens=False) for count in (1, 2))
    return twice[len(once) :] or once


def text_splitter(folder: Path) -> Callable[[str], list[str]]:
    """From a text to its tokens, by the folder's `tokenizer.json`. That is read now, and parsed at the first call."""
    return partial(_split, (folder / _TOKENIZER_FILES[0]).read_bytes())


def _split(stored: bytes, text: str) -> list[str]:
    with _reading("The run's tokenizer.json"):
        tokenizer = _kept_tokenizer(stored)
        return [token_text(tokenizer, number) for number in tokenizer.encode(text, add_special_tokens=False).ids]


def _parsed_tokenizer(stored: bytes) -> Any:
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_buffer(stored)
    tokenizer.no_padding()
    return tokenizer


_kept_tokenizer = cache(_parsed_tokenizer)


def load_embeddings(source: Source) -> Any:
    """The input embeddings, as a NumPy matrix. No other tensor is read, and no pickle."""
    with _reading(source):
        from safetensors import safe_open

        if not (paths := _weight_files(source, _SAFE_WEIGHTS, _EMBEDDINGS.search)):
            raise TprogError(f"{source} has no model.safetensors. Save the model in that format, or name another.")
        with safe_open(paths[0], framework="pt") as file:
            for name in filter(_EMBEDDINGS.search, file.keys()):
                return file.get_tensor(name).float().numpy()
    raise TprogError(f"{source} holds no input embeddings under a usual name. Name a text model.")


def load_model(source: Source, check: Callable[[Any], None]) -> Any:
    """The module, with the head that it was saved with. `check` sees it before its weights are fetched or read."""
    import torch

    names = _SAFE_WEIGHTS + _PICKLED_WEIGHTS
    with _reading(source):
        path, is_local = _file(source, _CONFIG), Path(source).exists()
        if not path or (is_local and (_file(source, _ADAPTER) or not _weight_files(source, names))):
            raise TprogError(_why_no_model(Path(source)))
    with _transformers(source) as transformers:
        config = transformers.AutoConfig.from_pretrained(path.parent, trust_remote_code=False)
        head = next((head for head in _HEADS if any(head in name for name in config.architectures or ())), "CausalLM")
        if config.is_encoder_decoder:
            raise ValueError("it has an encoder and a decoder")
        if getattr(config, "quantization_config", None):
            raise ValueError("its weights are quantised")
        kind, options = getattr(transformers, f"AutoModelFor{head}"), {"attn_implementation": "eager"}
        with torch.device("meta"):
            check(kind.from_config(config, trust_remote_code=False, **options))
        weights, may_unpickle = _weight_files(source, names), torch.__version__ >= FIRST_SAFE_TORCH
        if not may_unpickle and any(file.suffix != ".safetensors" for file in weights):
            raise TprogError(
                f"The weights in {source} are a pickle, which can run code when PyTorch before {FIRST_SAFE_TORCH} "
                "loads it (CVE-2026-24747). Upgrade torch, or get the weights as safetensors."
            )
        model, loading = kind.from_pretrained(
            path.parent, weights_only=True, use_safetensors=None if may_unpickle else True, dtype=torch.float32,
            output_loading_info=True, trust_remote_code=False, **options,
        )  # fmt: skip
        if missing := sorted(loading["missing_keys"]):
            raise ValueError(f"its weights lack {missing[0]}, as when a model is saved without its head")
    return model


def _why_no_model(path: Path) -> str:
    """What a file or folder is, if it is nearly a model's folder."""
    if (path / _ADAPTER).is_file():
        adapter = json.loads((path / _ADAPTER).read_bytes())
        kind = str(adapter.get("peft_type") or "PEFT").replace("LORA", "LoRA")
        return (
            f"{path} holds a {kind} adapter for the base model {adapter.get('base_model_name_or_path')}. Merge the "
            "two, with peft's `merge_and_unload`, and save the result in a folder of its own."
        )
    files = sorted(path.iterdir()) if path.is_dir() else [path]
    for file in files:
        if kind := _OTHER_FORMATS.get(file.suffix, ""):
            return f"{file} is in the format of {kind}, which is not read. Get the model's weights as safetensors."
    near = [*path.glob(f"*/{_CONFIG}"), *path.glob(f"snapshots/*/{_CONFIG}")] + [path.parent / _CONFIG] * path.is_file()
    if config := max(filter(Path.is_file, near), default=None):
        return f"{path} is not a model's folder. Name one that holds a {_CONFIG}, such as {config.parent}."
    checkpoint = next((file for file in files if file.suffix in _CHECKPOINTS), None)
    if (path / _CONFIG).is_file():
        advice = f"Rename {checkpoint.name}, if transformers saved it, or {_LOAD_IT}" if checkpoint else "Fetch them"
        return f"{path} has a {_CONFIG}, but no weights as {_SAFE_WEIGHTS[0]} or {_PICKLED_WEIGHTS[0]}. {advice}."
    if checkpoint:
        return f"{checkpoint} is a bare checkpoint, with no {_CONFIG} to say of what model. Build that, {_LOAD_IT}."
    return f"{path} holds no {_CONFIG} and no weights. Name a model's folder, or {_LOAD_IT}."


def _weight_files(source: Source, names: tuple[str, ...], is_wanted: Callable[[str], object] = bool) -> list[Path]:
    """The first of these files, or if that is an index, the parts in which it lists a wanted tensor."""
    if (path := _file(source, *names)) is None or path.suffix != ".json":
        return [path] if path else []
    listed = json.loads(path.read_bytes())["weight_map"]
    parts = {part: _file(source, part) for part in sorted({listed[name] for name in filter(is_wanted, listed)})}
    if missing := [part for part, file in parts.items() if file is None]:
        raise TprogError(f"The weights of {source} are in parts, and {missing[0]} is missing. Fetch that too.")
    return list(filter(None, parts.values()))


def _file(source: Source, *names: str) -> Path | None:
    """The first of these files that the model has. Offline, that is the first in Hugging Face's cache."""
    if (folder := Path(source).expanduser()).exists():
        if path := next((folder / name for name in names if (folder / name).is_file()), None):
            with path.open("rb") as file:
                if file.read(24) == b"version https://git-lfs.":
                    raise TprogError(f"{path} is only a Git LFS pointer. Run `git lfs pull` in {folder}.")
        return path
    from huggingface_hub import errors, hf_hub_download

    failure = None
    for name in names:
        try:
            return Path(bounded(partial(hf_hub_download, Path(source).as_posix(), name)))
        except Exception as error:  # a different class for each way in which a connection can fail
            if isinstance(error, errors.LocalEntryNotFoundError) or not isinstance(error, errors.EntryNotFoundError):
                failure = error
    if failure is not None:
        raise TprogError(
            f"There is no file or folder {source}, and no model of that name could be fetched from "
            f"Hugging Face ({type(failure).__name__}). Check the name and the connection."
        ) from failure
    return None


@contextlib.contextmanager
def _reading(
    source: Source, problem: str = "is cut short or damaged", advice: str = "Fetch it again"
) -> Iterator[None]:
    """Whatever the libraries raise, which is often a plain `Exception`, becomes one message."""
    try:
        yield
    except TprogError:
        raise
    except ModuleNotFoundError as error:
        raise TprogError(
            f"Reading {source} as a Hugging Face model needs {error.name}. Install tprog with its `hf` extra."
        ) from error
    except Exception as error:
        first = str(error).strip().split("\n")[0].split(". ")[0].rstrip(".") or type(error).__name__
        cause = "it needs code of its own" if "trust_remote_code" in str(error) else first
        raise TprogError(f"{source} {problem}: {cause}. {advice}.") from error


@contextlib.contextmanager
def _transformers(source: Source) -> Iterator[Any]:
    """The library, without its progress bars and advice."""
    with _reading(source, "holds no model that is supported", f"If it is sound, {_LOAD_IT}"):
        import transformers
        from safetensors import SafetensorError

        logging: Any = transformers.utils.logging
        level, had_bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
        logging.set_verbosity_error()
        logging.disable_progress_bar()
        try:
            yield transformers
        except SafetensorError as error:
            raise TprogError(f"The weights in {source} are cut short or damaged. Fetch them again.") from error
        finally:
            logging.set_verbosity(level)
            if had_bars:
                logging.enable_progress_bar()
