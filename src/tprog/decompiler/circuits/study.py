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
from tprog.decompiler.circuits.evidence import NEXT_TOKEN, Answered, Evidence, Prompts
from tprog.decompiler.circuits.finder import ProgramFinder
from tprog.decompiler.circuits.model import MAX_TOKENS, LanguageModel, Pair
from tprog.decompiler.circuits.patching import HeadPatcher
from tprog.decompiler.circuits.prompts import Prompt, read_prompts, with_corrupt_prompts
from tprog.decompiler.comparison import compare_behaviour
from tprog.decompiler.mechanism.choice import Mechanism
from tprog.decompiler.mechanism.variables import untested
from tprog.decompiler.networks.loading import folder_of, prepared
from tprog.decompiler.networks.network import Case, copy_of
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
_LEAST_AGREEMENT, _HEADS_SHOWN = 0.8, 5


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
        validation, test, train = (
            self._answered(part) for part in (self.answers.validation, self.answers.test, self.answers.train)
        )
        with (ranking := monitor.share(_CIRCUIT_SHARE)).enforced():
            monitor.report(Update("circuit"))
            self._circuit = find_circuit(model, self._pairs([*train, *validation]), self._pairs(test), self.random)
        self.is_cut |= ranking.expired()
        self._finder = ProgramFinder(model, [*train, *validation], self._circuit.heads, self.random)
        finding = monitor.share(_PROGRAM_SHARE if self.request.mechanism else 1)
        program = self._finder.run(self._hypothesis, self.request.settings, finding)
        self.is_cut |= finding.expired()
        self.programs = [replace(each, tokenizer=MODEL_TOKENIZER) for each in self._finder.programs[1:]]
        program = replace(self._hypothesis or program, tokenizer=MODEL_TOKENIZER)
        self._patcher = HeadPatcher(program, self._finder, test, self._circuit.heads)
        return program

    def _ask(self, monitor: Monitor) -> None:
        """Sets `answers`, from the prompts that show the behaviour."""
        model, answered, given = self.model, list[Answered](), self._prompts
        most = min(_MOST_PROMPTS, _MOST_TOKENS * len(given) // sum(len(prompt.ids) for prompt in given), len(given))
        prompts = self.random.sample(completed := with_corrupt_prompts(given, self.random), most)
        self._prompt_of = {prompt.ids: prompt for prompt in prompts}
        with monitor.share(_ASKING_SHARE).enforced():
            while some := prompts[len(answered) :][: max(_FIRST_PROMPTS, len(answered)) if monitor.is_timed else None]:
                replies = model.ask([prompt.ids for prompt in some])
                answered += [Answered.of(model, reply, prompt.answer) for reply, prompt in zip(replies, some)]
                monitor.report(Update("asking", len(answered), len(prompts)))
        self.is_cut, self._all = len(answered) < len(prompts), {each.tokens: each for each in answered}
        after = f"after the start token {model.texts[model.start[0]]}" if model.start else "with no start token"
        notes = [f"{given[0].place} is read as {list(model.words(given[0].ids))}, {after}."]
        for made in [new for old, new in zip(given, completed) if old != new][:1]:
            notes.append(f"Corrupt prompts were made. That of {made.place} is {''.join(model.words(made.corrupt))!r}.")
        showing = [each for each in answered if each.shows_behaviour]
        self._lacks_behaviour = len(showing) < min(FEWEST, len(answered))
        if odd := next((each for each in answered if not each.shows_behaviour), None):
            notes.append(
                f"The model gives an expected token on {len(showing):,} of {len(answered):,} prompts: after "
                f"{''.join(odd.tokens)!r} it gives {odd.top!r}, not {odd.expected[0]!r}. "
                + (
                    "That is too few, so the program describes whatever it gives."
                    if self._lacks_behaviour
                    else "Only those count."
                )
            )
        cases = [each.case for each in (answered if self._lacks_behaviour else showing)]
        self.answers = split_answers(cases, len(given), self.is_cut, notes, monitor)

    def _answered(self, cases: Sequence[Case]) -> list[Answered]:
        return [self._all[case.tokens] for case in cases]

    def _pairs(self, answered: Sequence[Answered]) -> list[Pair]:
        prompts = ((self._prompt_of[each.reply.ids], each.reply.likeliest[0]) for each in answered)
        return [
            Pair(p.ids, p.corrupt, *((p.answer, p.wrong) if top in p.answer else ((top,), ()))) for p, top in prompts
        ]

    def examine(self, program: Program, monitor: Monitor) -> Mechanism:
        if self._lacks_behaviour:
            return Mechanism(program, untested(program, "The model does not show the behaviour."))
        if Evidence(self._finder.given.answered).right(program).mean() < _LEAST_AGREEMENT:
            return Mechanism(program, untested(program, "The program and the model differ too often."))
        return Mechanism(program, self._patcher.findings(monitor))

    def describe(self, program: Program) -> dict[str, Any]:
        model, circuit, given, made = self.model, self._circuit, list(self._all.values()), self._finder.made
        right = Evidence([*given, *made]).right(program).tolist()
        cases, count = [each.case for each in (*given, *made)], len(given)
        found = sorted(
            (case for case, is_right in zip(cases, right) if not is_right), key=lambda case: len(case.tokens)
        )
        compared = compare_behaviour(program, found, cases[:count], self.answers.test, cases[count:], [])
        counted = set(self.answers.cases)
        unexpected = [is_right for case, is_right in zip(cases[:count], right) if case not in counted]
        shown = min(self.answers.test, key=lambda case: (case in found, len(case.tokens)))
        components = [{"name": model.name(part), **figures} for part, figures in circuit.components.items()]
        return compared | {
            "agreement_on_all": (compared["agreement"] * (count - len(unexpected)) + sum(unexpected)) / count,
            "agreement_on_made_up": sum(right[count:]) / max(1, len(made)),
            "circuit": [
                {"head": model.name(head), "variable": self._patcher.owners.get(head), **circuit.components[head]}
                for head in sorted(circuit.heads)
            ],
            "faithfulness": circuit.faithfulness,
            "faithfulness_by_size": circuit.curve,
            "components": components,
            "example": self._example(program, self._all[shown.tokens]),
        }

    def _example(self, program: Program, shown: Answered) -> dict[str, Any]:
        """For each variable, the attention of its heads from the query at which they fit its selector best."""
        patcher, shift, variables = self._patcher, 1 - len(self.model.start), {}
        patterns = nn.functional.pad(self.model.attention([shown.reply.ids])[1][0].cpu(), (shift, 0, shift, 0)).numpy()
        for head in patcher.heads:
            keys = Prompts([shown.tokens]).keys(head, program)[0]
            group = sorted(
                (n for n, owner in patcher.owners.items() if owner == head.name),
                key=lambda n: -patcher.overlaps[head.name][n],
            )
            query = int((patterns[group].sum(0) * keys + 1e-6 * keys).sum(1).argmax())
            heads = {
                self.model.name(n): (100 * patterns[n, query, 1:]).round().astype(int).tolist()
                for n in group[:_HEADS_SHOWN]
            }
            variables[head.name] = {"query": query - 1, "keys": (keys[query].nonzero()[0] - 1).tolist(), "heads": heads}
        return {"tokens": list(shown.tokens), "answer": shown.top, "variables": variables}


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
