"""What `--as-published` changes about examples once they are drawn or read, to follow the authors' scripts."""

from dataclasses import replace

from tprog.data.examples import Examples, Splits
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
    return replace(splits, dataset=replace(splits.dataset, as_published=True), notes=(*splits.notes, *notes))


def _without_long_sentences(splits: Splits) -> Splits:
    dataset = splits.dataset
    longest = _LONGEST_CLASSIFIED if dataset.layout.gives_label else _LONGEST_TAGGED
    parts = {id(part): part for part in (dataset.train, dataset.validation, splits.test)}  # a split may be another
    kept: dict[int, Examples] = {
        key: tuple(example for example in part if len(example.tokens) <= longest) for key, part in parts.items()
    }
    if not all(kept.values()):
        raise TprogError(
            f"The paper leaves out sentences of more than {longest} tokens, and one of these splits has no others. "
            "Add --no-as-published to keep them."
        )
    if not (dropped := sum(map(len, parts.values())) - sum(map(len, kept.values()))):
        return splits
    note = f"As in the paper, sentences of more than {longest} tokens are left out: {dropped:,}. "
    dataset = replace(dataset, train=kept[id(dataset.train)], validation=kept[id(dataset.validation)])
    notes = *splits.notes, note + "--no-as-published keeps them."
    return replace(splits, dataset=dataset, test=kept[id(splits.test)], notes=notes)
