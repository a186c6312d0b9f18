"""`CircuitStudy`: the steps of decompiling for a language model and prompts as text."""

from collections.abc import Sequence
from dataclasses import replace
from random import Random
from typing import Any

import psutil
import torch
from torch import nn

from tprog import hugging_face
from tprog.data.user_code import is_reference, load_attribute
from tprog.decompiler.behaviour.asking import FEWEST, split_answers
from tprog.decompiler.circuits.circuit import Circuit, find_circuit
from tprog.decompiler.circuits.evidence import NEXT_TOKEN, Evidence, batch_of
from tprog.decompiler.circuits.finder import ProgramFinder
from tprog.decompiler.circuits.model import MAX_TOKENS, LanguageModel, Prompt, Reply
from tprog.decompiler.circuits.patching import HeadPatcher
from tprog.decompiler.circuits.prompts import read_prompts, with_corrupt_prompts
from tprog.decompiler.comparison import compare_behaviour
from tprog.decompiler.mechanism.execution import Execution
from tprog.decompiler.mechanism.verdicts import LEAST_AGREEMENT, Mechanism, untested
from tprog.decompiler.networks.loading import folder_of, prepared
from tprog.decompiler.networks.network import copy_of
from tprog.decompiler.study import Request, Study
from tprog.errors import TprogError
from tprog.program import Layout, Program
from tprog.program.spelling import MODEL_TOKENIZER
from tprog.progress import Monitor, Update
from tprog.targets import load_target
from tprog.training.devices import choose_device

_MOST_PROMPTS, _MOST_TOKENS, _FIRST_PROMPTS = 1000, 24_000, 25
_BYTES_A_PARAMETER = 6  # in float32, with room for activations
_ASKING_SHARE, _CIRCUIT_SHARE, _PROGRAM_SHARE = 0.3, 0.45, 0.6  # of the time that is left
_HEADS_SHOWN = 5


class CircuitStudy(Study):
    layout = NEXT_TOKEN

    def __init__(self, request: Request) -> None:
        self.request, self.random = request, Random(request.settings.seed)
        self.model, self._prompts = _load(request)
        self.tokenizer, self._hypothesis = self.model.tokenizer.backend_tokenizer.to_str(), None
        if request.hypothesis is not None:
            program = load_target(
                request.hypothesis, vocabulary=list(dict.fromkeys(self.model.texts)), max_length=self.model.longest
            )
            if replace(program.layout, answer="last", causal=True, when_empty=()) != NEXT_TOKEN:
                raise TprogError("--program must give the next token at a prompt's last position, in a plain layout.")
            self._hypothesis = replace(
                program, vocabulary=None, layout=Layout("last", program.layout.causal), checked=None
            )
            for prompt in self._prompts:
                self._hypothesis.read(self.model.words(prompt.ids))

    def find_program(self, monitor: Monitor) -> Program:
        model, self._circuit = self.model, Circuit()
        self._ask(monitor)
        train, test = [*self.answers.train, *self.answers.validation], self.answers.test
        with (ranking := monitor.share(_CIRCUIT_SHARE)).enforced():
            monitor.report(Update("circuit"))
            self._circuit = find_circuit(model, _compared(train), _compared(test), self.random)
        self.is_cut |= ranking.expired()
        self._finder = ProgramFinder(model, train, self._circuit.heads, self.random)
        finding = monitor.share(_PROGRAM_SHARE if self.request.mechanism else 1)
        program = self._finder.run(self._hypothesis, self.request.settings, finding)
        self.is_cut |= finding.expired()
        self.programs = [replace(each, tokenizer=MODEL_TOKENIZER) for each in self._finder.programs[1:]]
        program = replace(self._hypothesis or program, tokenizer=MODEL_TOKENIZER)
        self._patcher = HeadPatcher(program, self._finder, Evidence(test), self._circuit.heads)
        return program

    def _ask(self, monitor: Monitor) -> None:
        """Sets `answers`, from the prompts that show the behaviour."""
        model, replies, given = self.model, list[Reply](), self._prompts
        most = min(_MOST_PROMPTS, _MOST_TOKENS * len(given) // sum(len(prompt.ids) for prompt in given), len(given))
        prompts = self.random.sample(completed := with_corrupt_prompts(given, self.random), most)
        with monitor.share(_ASKING_SHARE).enforced():
            while some := prompts[len(replies) :][: max(_FIRST_PROMPTS, len(replies)) if monitor.is_timed else None]:
                replies += model.ask(some)
                monitor.report(Update("asking", len(replies), len(prompts)))
        self.is_cut, self._replies = len(replies) < len(prompts), replies

        after = f"after the start token {model.texts[model.start[0]]}" if model.start else "with no start token"
        notes = [f"{given[0].place} is read as {list(model.words(given[0].ids))}, {after}."]
        for made in [new for old, new in zip(given, completed) if old != new][:1]:
            notes.append(f"Corrupt prompts were made. That of {made.place} is {''.join(model.words(made.corrupt))!r}.")
        showing = [reply for reply in replies if reply.is_expected or not reply.prompt.answer]
        self._lacks_behaviour = len(showing) < min(FEWEST, len(replies))
        if odd := next((reply for reply in replies if reply not in showing), None):
            ending = "That is too few, so the program describes whatever it gives."
            notes.append(
                f"The model gives an expected token on {len(showing):,} of {len(replies):,} prompts: after "
                f"{''.join(odd.tokens)!r} it gives {odd.top!r}, not {model.texts[odd.prompt.answer[0]]!r}. "
                + (ending if self._lacks_behaviour else "Such prompts do not count.")
            )
        counted = replies if self._lacks_behaviour else showing
        self.answers = split_answers(counted, len(given), self.is_cut, notes, monitor)

    def examine(self, program: Program, monitor: Monitor) -> Mechanism:
        if self._lacks_behaviour:
            return untested(program, "The model does not show the behaviour.")
        if self._finder.given.right(program).mean() < LEAST_AGREEMENT:
            return untested(program, "The program and the model differ too often.")
        return Mechanism(program, self._patcher.findings(monitor))

    def describe(self, program: Program) -> dict[str, Any]:
        model, circuit, given, made = self.model, self._circuit, self._replies, self._finder.made
        right = set(Evidence([*given, *made]).agreeing(program))
        found = sorted((reply for reply in (*given, *made) if reply not in right), key=lambda reply: len(reply.tokens))
        compared = compare_behaviour(program, found, given, self.answers.test, made, [])
        uncounted = set(given).difference(self.answers.cases)
        agreeing = compared["agreement"] * len(self.answers.cases) + len(uncounted & right)
        shown = min(self.answers.test, key=lambda reply: (reply not in right, len(reply.tokens)))
        return compared | {
            "agreement_on_all": agreeing / len(given),
            "agreement_on_made_up": len(right.intersection(made)) / max(1, len(made)),
            "circuit": [
                {"head": model.name(head), "variable": self._patcher.owners.get(head), **circuit.components[head]}
                for head in sorted(circuit.heads)
            ],
            "faithfulness": circuit.faithfulness,
            "faithfulness_by_size": circuit.curve,
            "components": [{"name": model.name(part), **figures} for part, figures in circuit.components.items()],
            "example": self._example(program, shown),
        }

    def _example(self, program: Program, shown: Reply) -> dict[str, Any]:
        """For each variable, the attention of its heads from the query at which they fit its selector best."""
        run, patterns, variables = (
            Execution(program, batch_of([shown.tokens])),
            self.model.attention([shown.prompt.ids])[1][0].numpy(),
            {},
        )
        for name, head in self._patcher.heads.items():
            keys, group = run.keys(head)[0], self._patcher.group(name)
            query = int(((patterns[:, group].sum(1) + 1e-6) * keys).sum(1).argmax())
            percents = (100 * patterns[query, :, 1:]).round().astype(int)
            heads = {self.model.name(number): percents[number].tolist() for number in group[:_HEADS_SHOWN]}
            variables[name] = {"query": query - 1, "keys": keys[query, 1:].nonzero()[0].tolist(), "heads": heads}
        return {"tokens": list(shown.tokens), "answer": shown.top, "variables": variables}


def _compared(replies: Sequence[Reply]) -> list[Prompt]:
    """Their prompts. Where the model's token is not an expected one, it is compared with all others."""
    return [
        reply.prompt if reply.is_expected else reply.prompt._replace(answer=(reply.top_id,), wrong=())
        for reply in replies
    ]


def _load(request: Request) -> tuple[LanguageModel, list[Prompt]]:
    """The prompts are checked before any weights are fetched."""
    model: Any = request.model
    folder, device = folder_of(model), choose_device()
    if is_reference(model):
        model = load_attribute(str(model), lambda item: isinstance(item, nn.Module))
    tokenizer: Any = request.tokens
    if tokenizer is None and (source := folder or getattr(model, "name_or_path", None)):
        tokenizer = hugging_face.load_auto_tokenizer(source)
    if request.sets or not hasattr(tokenizer, "backend_tokenizer") or not (folder or hasattr(model, "can_generate")):
        raise TprogError(
            "Prompts as text need a Hugging Face model with its tokenizer, and take neither --sets nor a list of "
            '--tokens. Name such a model, or give the inputs as the model sees them: {"input": [2, 0, 1]}.'
        )
    prompts = read_prompts(request.rows, tokenizer, MAX_TOKENS)
    module = prepared(hugging_face.load_model(folder, _check_memory) if folder else copy_of(model))
    is_on_gpu = device.type == "cuda" and _bytes_needed(module) < torch.cuda.mem_get_info()[0]
    loaded = LanguageModel(module, tokenizer, device.name if is_on_gpu else "cpu")
    return loaded, prompts if loaded.longest == MAX_TOKENS else read_prompts(request.rows, tokenizer, loaded.longest)


def _bytes_needed(module: nn.Module) -> int:
    return _BYTES_A_PARAMETER * sum(parameter.numel() for parameter in module.parameters())


def _check_memory(module: nn.Module) -> None:
    if (needed := _bytes_needed(module)) > (free := psutil.virtual_memory().available):
        raise TprogError(
            f"The model has {needed // _BYTES_A_PARAMETER:,} parameters, which take {needed / 1e9:,.1f} GB of memory "
            f"here, and {free / 1e9:,.1f} GB are free. Decompile a smaller one."
        )
