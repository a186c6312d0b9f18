"""What `--as-published` changes about examples once they are drawn or read, to follow the authors' scripts."""

from dataclasses import replace

from tprog.data.examples import Splits
from tprog.data.tasks import Task
from tprog.errors import TprogError

_LONGEST_TAGGED, _LONGEST_CLASSIFIED = 30, 62  # their 32 and 64 count a start and an end token


def on_published_terms(splits: Splits, task: Task | None, max_length: int | None) -> Splits:
    """The splits with a note of each change, and marked `as_published` if there is any."""
    if splits.dataset.vocabulary is None:
        return _marked(splits if max_length else _without_long_sentences(splits))
    if task and task.published_draw:
        return _marked(splits, task.published_note)
    if task and task.published_epochs:
        return replace(_marked(splits), published_epochs=task.published_epochs)
    return splits


def _marked(splits: Splits, *notes: str) -> Splits:
    return replace(splits.noting(*notes), dataset=replace(splits.dataset, as_published=True))


def _without_long_sentences(splits: Splits) -> Splits:
    longest = _LONGEST_CLASSIFIED if splits.dataset.layout.gives_label else _LONGEST_TAGGED
    kept = splits.with_parts(lambda part: tuple(example for example in part if len(example.tokens) <= longest))
    if not all(kept.parts):
        raise TprogError(
            f"The paper leaves out sentences of more than {longest} tokens, and one of these splits has no others. "
            "Add --no-as-published to keep them."
        )
    dropped = sum({id(old): len(old) - len(new) for old, new in zip(splits.parts, kept.parts)}.values())
    note = f"As in the paper, sentences of more than {longest} tokens are left out: {dropped:,}. "
    return kept.noting(note + "--no-as-published keeps them.") if dropped else splits
