from pathlib import Path

import pytest
import torch
from decompiler.modules import Rule, loaded, previous

import tprog
from tprog.decompiler.mechanism.attention import compare_heads
from tprog.rasp import library, to_program


@pytest.mark.slow
def test_neither_the_model_nor_a_run_is_replaced_unasked():
    tprog.compile(library.hist(), "weights", vocabulary="a b", max_length=4)
    with pytest.raises(tprog.TprogError, match="holds the model"):
        tprog.decompile("weights", out="weights", overwrite=True)
    with pytest.raises(tprog.TprogError, match="--overwrite"):
        tprog.decompile(Rule(previous, 2), [[0, 1]], "weights")


class Encoder(torch.nn.Module):
    """It keeps an activation, and has more positions than tokens."""

    def __init__(self, batch_first, classes=5):
        super().__init__()
        self.tok, self.pe, self.head = torch.nn.Embedding(5, 8), torch.nn.Embedding(20, 8), torch.nn.Linear(8, classes)
        layer = torch.nn.TransformerEncoderLayer(8, 2, 8, batch_first=batch_first)
        self.body, self.turns = torch.nn.TransformerEncoder(layer, 2, enable_nested_tensor=False), not batch_first

    def forward(self, ids):
        stream = self.tok(ids) + self.pe(torch.arange(ids.shape[1]))
        self.last = self.body(stream.transpose(0, 1)).transpose(0, 1) if self.turns else self.body(stream)
        return {"logits": self.head(self.last)}


@pytest.mark.parametrize("batch_first", [False, True])
def test_pytorchs_own_encoder_has_its_sizes_and_heads(batch_first):
    (module := Encoder(batch_first))(ids := torch.tensor([[4, 0, 1]]))
    network, queries = loaded(module, ids)
    assert (len(network.tokens), network.longest, network.layout.causal) == (5, 20, False)
    program = to_program(library.hist(), vocabulary="0 1 2 3 4")
    assert compare_heads(program, network, network.answer(queries))["of"] == 4


def test_a_lone_logit_is_read_by_its_sign():
    module, rows = Encoder(True, classes=1).eval(), torch.randint(5, (9, 6))
    module.head.bias.data -= module(rows)["logits"].mean().detach()
    network, queries = loaded(module, rows)
    signs = [tuple(str(int(x > 0)) for x in row) for row in module(rows)["logits"][..., 0].tolist()]
    assert [case.answer for case in network.answer(queries)] == list(dict(zip(map(str, rows), signs)).values())


def test_a_module_that_mixes_its_batch_is_refused():
    (module := Encoder(False)).turns = False
    with pytest.raises(tprog.TprogError, match="batch_first=True"):
        tprog.decompile(module, [[0, 1, 2, 3], [4, 4, 2, 0]])


class Echo(torch.nn.Module):
    """The logits of each position's own token, in whatever shape `shaped` gives them."""

    def __init__(self, shaped=lambda logits: logits):
        super().__init__()
        self.table, self.shaped = torch.nn.Embedding.from_pretrained(torch.eye(4)), shaped

    def forward(self, ids):
        return self.shaped(self.table(ids))


def answers(model, inputs, tokens=None, sets=False):
    network, queries = loaded(model, inputs, tokens, sets)
    return [" ".join(case.answer) for case in network.answer(queries)], " ".join(network.notes)


@pytest.mark.parametrize(
    "inputs",
    [
        [{"input": [0, 0, 1, 0, 3], "attention_mask": [0, 0, 1, 1, 1], "scored": [3, 4]}],
        [{"input_ids": [1, 0, 3, 2], "attention_mask": [True, True, True, False], "scored": [1, 2, 3]}],
        [{"input": [0, 2, 3], "attention_mask": [1.0, 0.0, 1.0], "token_type_ids": [0, 0, 0]}],
        {"input_ids": torch.tensor([[2, 0, 3]]), "attention_mask": torch.tensor([[0, 1, 1]])},
    ],
)
def test_what_a_mask_hides_is_taken_out_and_nothing_else(inputs):
    assert answers(Echo(), inputs) == (["0 3"], "The positions that attention_mask hides were taken out of 1 input.")


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ({"attention_mask": [1, 1, 0], "scored": [2]}, "hides every position that is scored"),
        ({"attention_mask": [1, 1]}, "a 1 or a 0 for each"),
        ({"attention_mask": [0, 0, -1e9]}, "a 1 or a 0 for each"),
        ({"mask": [0, 1, 1]}, 'key "mask"'),
        ({"src_key_padding_mask": [True, False, False]}, 'key "src_key_padding_mask"'),
        ({"length": 2}, 'key "length"'),
        ({"token_type_ids": [0, 1, 1]}, 'key "token_type_ids"'),
    ],
)
def test_other_padding_is_refused_by_name(more, message):
    with pytest.raises(tprog.TprogError, match=message):
        answers(Echo(), [{"input": [1, 2, 3]} | more])


@pytest.mark.parametrize(
    "tokens", [{"d": 3, "a": 0, "c": 2, "b": 1}, {3: "d", 1: "b"}, '{"d": 3, "b": 1}', '{"3": "d", "1": "b"}']
)
def test_a_mapping_names_the_ids_that_it_holds(tokens):
    if isinstance(tokens, str):
        Path("vocab.json").write_text(tokens)
        tokens = "vocab.json"
    assert answers(Echo(), [[1, 3], ["d", "b"]], tokens)[0] == ["b d", "d b"]


@pytest.mark.parametrize(
    ("name", "text", "names"),
    [("a.txt", " \n a\na\n\t\n", [" ", " a", "a", "\t"]), ("a.json", '["\\n", " ", 7, "a"]', ["\n", " ", "7", "a"])],
)
def test_white_space_is_a_token(name, text, names):
    Path(name).write_text(text)
    assert answers(Echo(), [[0], [1], [2], [3]], name)[0] == names


@pytest.mark.parametrize(
    ("tokens", "message"),
    [
        ({"a", "b"}, "which id each token has"),
        ({"model": {"vocab": {"a": 0}}}, "which id each token has"),
        ({"a": 0, "b": 0}, "lists 0 twice"),
        ({"a": 0, "b": 4}, "has 4 ids"),
        ("numbered.txt", "a number after each token"),
    ],
)
def test_names_that_do_not_give_each_id_one_are_refused(tokens, message):
    Path("numbered.txt").write_text("b\t1\na\t0\n")
    with pytest.raises(tprog.TprogError, match=message):
        answers(Echo(), [[0, 1]], tokens)


def test_what_a_model_prints_while_it_loads_is_kept_off_standard_output(capsys):
    class Chatty(Echo):
        def cpu(self):
            print("Moving model to device:  cpu")
            return self

    tprog.decompile(Chatty(), [[0, 1] * times for times in range(1, 13)], mechanism=False)
    printed = capsys.readouterr()
    assert not printed.out and "Moving model to device:  cpu" in printed.err


def test_numbers_are_ids_and_strings_are_names():
    found, notes = answers(Echo(), [[1, 2], ["1", "2"]], ["<s>", "0", "1", "2"])
    assert found == ["0 1", "1 2"] and "[1, 2] is ['0', '1']" in notes


@pytest.mark.parametrize(
    ("shaped", "wanted", "reading"),
    [
        (lambda logits: 2 * logits[..., 3] - 1, ["0 1 0 1", "1 0"], "each position: 1 where"),
        (lambda logits: logits[..., 3] > 0, ["0 1 0 1", "1 0"], "each position: 1 where"),
        (lambda logits: (logits[:, -1:], None), ["3", "2"], "each input: the top of 4"),
        (lambda logits: [logits[:, -1]], ["3", "2"], "each input: the top of 4"),
        (lambda logits: 2 * logits[:, -1, 3] - 1, ["1", "0"], "each input: 1 where"),
    ],
)
def test_a_result_is_read_by_its_shape_at_two_lengths(shaped, wanted, reading):
    found, notes = answers(Echo(shaped), [[0, 3, 1, 3], [3, 2]])
    assert found == wanted and reading in notes


@pytest.mark.parametrize(
    ("shaped", "message"),
    [
        (lambda logits: logits[:, -1:], "gives only the last"),
        (lambda logits: logits[:, -1], "gives only the last"),
        (lambda logits: logits.mT, r"\[input, class, position\]"),
        (lambda logits: logits.argmax(-1), "the ids of its answers"),
        (lambda logits: (logits[..., 3:] - 0.5).sigmoid(), "leaves out the sigmoid"),
        (lambda logits: {"hidden": logits}, "a dict with no tensor of logits"),
        (lambda logits: logits.flatten(0, 1), r"gives \[4, 4\]"),
    ],
)
def test_a_result_that_would_be_misread_is_refused(shaped, message):
    with pytest.raises(tprog.TprogError, match=message):
        answers(Echo(shaped), [{"input": [0, 3, 1, 3], "scored": [1]}])
