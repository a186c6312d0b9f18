from dataclasses import replace
from functools import cache
from random import Random

import pytest

from tprog.data.metrics import score_program
from tprog.data.readers import ReadOptions, SourceOptions, read_splits
from tprog.emit import emit_python
from tprog.errors import TprogError
from tprog.gradient.language.learner import language_recipe, train_language
from tprog.gradient.model_file import AnyBlueprint, empty_model
from tprog.gradient.plan import Plan
from tprog.gradient.settings import Shape
from tprog.progress import Monitor
from tprog.store.program_json import from_plain, to_plain

FILLERS = ["we", "saw", "the", "old", "road", "today", "12", "and"]
ODD_INPUTS = [[], ["<s>"], [7, "007", '"', "\\", "</script>", "é", ""], ["in", "Zed", "Mr", "Qux", "not", "good"] * 15]


@pytest.fixture(autouse=True)
def small_samples_for_clustering(monkeypatch):
    for constant in ("_POSITIONS_FOR_CLUSTERING", "_POSITIONS_WHEN_STOPPED"):
        monkeypatch.setattr(f"tprog.gradient.language.stages.{constant}", 1500)


def name(random):
    return "".join(random.choices("bdglmnaeiou", k=6)).capitalize()


def tagged(random):
    """Names never repeat, so only their shape and the word before them tell what they are."""
    pairs = [(random.choice(FILLERS), "O") for _ in range(random.randint(1, 5))]
    cue, kind = random.choice([("in", "LOC"), ("Mr", "PER")])
    at = random.randint(0, len(pairs))
    pairs[at:at] = [(cue, "O"), (name(random), f"B-{kind}"), *[(name(random), f"I-{kind}")] * random.randint(0, 1)]
    return [word for word, _ in pairs], [tag for _, tag in pairs]


def negated(random):
    """No bag of words can do this."""
    negation, word = random.choice(["not", "so"]), random.choice(["good", "bad"])
    words = [*random.choices(FILLERS, k=random.randint(0, 3)), negation, word, *random.choices(FILLERS, k=2)]
    return words, "yes" if (negation == "so") == (word == "good") else "no"


def reviewed(random):
    stars, days = random.randint(1, 5), random.randint(1, 5)
    words = [*random.choices(FILLERS, k=2), "took", str(days), "days", "I", "give", "it", str(stars), "stars"]
    return words, "yes" if stars > 3 else "no"


def dated(random):
    """Only its value tells a year from a room's number, and tags the word before it."""
    number = random.choice(["1994", "2015", "1101", "2207"])
    kind = "YEAR" if number in ("1994", "2015") else "ROOM"
    return [name(random).lower(), number], [f"B-{kind}", f"I-{kind}"]


def advertised(random):
    whom, label = random.choice([(f"555-{random.randrange(10**9):09}", "spam"), (name(random), "ham")])
    return [*random.choices(FILLERS, k=3), "call", whom], label


@cache
def splits_of(draw, causal=False):
    random = Random(0)
    return read_splits(
        [draw(random) for _ in range(300)], SourceOptions(reading=ReadOptions(language=True), causal=causal)
    )


def learn(dataset, steps, recipe="default", monitor=None, vectors=None, shape=None, **plan):
    schedule = replace(language_recipe(recipe, dataset), steps=steps, validations=1)
    return train_language(dataset, Plan(schedule, **plan), monitor or Monitor(), vectors=vectors, shape=shape)


def assert_forms_agree(model, examples):
    inputs = [*ODD_INPUTS, *(list(example.tokens) for example in examples)]
    program, emitted = model.program(), {"__name__": "program"}
    exec(emit_python(program).text, emitted)
    reloaded = empty_model(from_plain(to_plain(model.blueprint), AnyBlueprint, "the blueprint"))
    reloaded.load_state_dict(model.state_dict())
    expected = [program(tokens) for tokens in inputs]
    assert len({label for output in expected for label in output}) > 1
    assert expected == model.output_slots(inputs) == reloaded.output_slots(inputs) == list(map(emitted["run"], inputs))


@pytest.mark.slow
@pytest.mark.parametrize(("draw", "causal", "steps"), [(tagged, False, 40), (tagged, True, 40), (negated, False, 300)])
def test_the_default_recipe_learns_from_context_and_spelling(draw, causal, steps):
    splits = splits_of(draw, causal)
    trained = learn(splits.dataset, steps)
    assert trained.finished
    assert score_program(trained.model.program(), splits.test).token_accuracy > 0.95
    assert trained.accuracy == score_program(trained.model.program(), splits.dataset.validation).token_accuracy
    assert_forms_agree(trained.model, splits.test)


@pytest.mark.slow
@pytest.mark.parametrize(("draw", "steps"), [(reviewed, 110), (dated, 30)])
def test_common_numerals_stay_apart(draw, steps):
    splits = splits_of(draw)
    trained = learn(splits.dataset, steps)
    assert score_program(trained.model.program(), splits.test).token_accuracy == 1
    assert_forms_agree(trained.model, splits.test)


@pytest.mark.slow
def test_a_numeral_that_occurs_once_is_known_only_by_its_form():
    splits = splits_of(advertised)
    program = learn(splits.dataset, 140).model.program()
    assert score_program(program, splits.test).token_accuracy == 1
    assert "555-" not in emit_python(program).text


@pytest.mark.slow
def test_digits_are_folded_on_the_papers_terms_and_in_a_run_that_began_so(tmp_path):
    dataset, checkpoint = splits_of(dated).dataset, tmp_path / "training.safetensors"
    folded = learn(replace(dataset, as_published=True), 1, checkpoint=checkpoint).model
    assert learn(dataset, 1, checkpoint=checkpoint).model.blueprint == folded.blueprint
    assert "0000" in folded.blueprint.problem.lexicon("word").entries


def test_long_texts_come_in_smaller_batches():
    long = read_splits(
        [([f"w{n}"] * 4096, "x") for n in range(5)], SourceOptions(reading=ReadOptions(language=True))
    ).dataset
    assert [language_recipe("default", each).batch_size for each in (splits_of(dated).dataset, long)] == [64, 8]


@pytest.mark.parametrize(
    ("draw", "causal", "shape"),
    [(tagged, False, Shape(2, 2, 1, 0, 0, 8)), (tagged, True, Shape(2, 2, 2, cardinality=4)), (negated, False, None)],
)
def test_the_papers_model_equals_its_program_at_any_length(draw, causal, shape):
    splits = splits_of(draw, causal)
    assert_forms_agree(learn(splits.dataset, 3, "paper", shape=shape).model, splits.test)


@pytest.fixture
def moods(tmp_path):
    """Words that only their vectors tell apart, of which the last of each mood is never trained on."""
    random = Random(0)
    words = {sign: [name(random).lower() for _ in range(30)] for sign in (-1, 1)}
    lines = (f"{word} {sign + random.gauss(0, 0.1)} {random.random()}\n" for sign in words for word in words[sign])
    (tmp_path / "vectors.txt").write_text("".join(lines))
    pairs = [([random.choice(FILLERS), word], str(sign)) for sign in words for word in words[sign][:-1] * 4]
    return (
        read_splits(pairs, SourceOptions(reading=ReadOptions(language=True))).dataset,
        str(tmp_path / "vectors.txt"),
        words,
    )


@pytest.mark.slow
def test_vectors_place_words_that_training_never_saw(moods):
    dataset, vectors, words = moods
    program = learn(dataset, 40, vectors=vectors).model.program()
    assert [program(["we", words[sign][-1]]) for sign in (-1, 1)] == [["-1"], ["1"]]


def test_the_papers_model_learns_from_vectors(moods):
    dataset, vectors, _ = moods
    assert learn(dataset, 60, "paper", vectors=vectors, shape=Shape(1, 1, 0, 0, 0, 8)).accuracy > 0.8


@pytest.mark.slow
@pytest.mark.parametrize("stop_at", [11, 16])
def test_a_stopped_run_gives_a_program_and_resumes_to_the_same_result(tmp_path, stop_at):
    splits, monitor = splits_of(tagged), Monitor()
    monitor.report = lambda update: update.step >= stop_at and monitor.interrupted.set()
    stopped = learn(splits.dataset, 12, monitor=monitor, checkpoint=tmp_path / "training.safetensors")
    assert not stopped.finished
    assert len(stopped.model.program()(["in", "Oslo"])) == 2
    resumed = learn(splits.dataset, 12, checkpoint=tmp_path / "training.safetensors")
    assert resumed.model.program() == learn(splits.dataset, 12).model.program()


@pytest.mark.parametrize("output", ["x", ["x", None]])
def test_three_examples_of_one_label_give_a_constant_program(output):
    dataset = read_splits(
        [([word, "b"], output) for word in "abc"], SourceOptions(reading=ReadOptions(language=True))
    ).dataset
    assert set(learn(dataset, 2).model.program()(["new", "words"])) == {"x"}


def test_what_cannot_be_trained_is_refused_first():
    dataset = splits_of(tagged).dataset
    with pytest.raises(TprogError, match="Add --recipe paper"):
        learn(dataset, 1, shape=Shape())
    long = read_splits(
        [([f"w{n}"] * 300, "x") for n in range(5)], SourceOptions(reading=ReadOptions(language=True))
    ).dataset
    with pytest.raises(TprogError, match="300 tokens"):
        learn(long, 1, "paper")
