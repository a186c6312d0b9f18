"""Decompiles a language model on 400 prompts of each behaviour, and measures the result on other templates and words.

BEHAVIOURS is a Python file whose `rows(name, count, seed, part)` gives rows of prompts, for the parts `a` and `b`. More
behaviours are written here. `shortcut` tests a wrong hypothesis of `ioi`, and `random` a model with new weights.
"""

import argparse
import resource
import runpy
import tempfile
import time
from functools import cache
from pathlib import Path
from random import Random

import numpy as np

import tprog
from tprog import hugging_face, rasp
from tprog.decompiler.circuits.model import LanguageModel, Prompt
from tprog.decompiler.mechanism.variables import untrained
from tprog.decompiler.networks.loading import prepared

NAMES = ["Nancy", "Emily", "Maria", "Lucy", "George", "Henry", "Robert", "Frank", "Simon", "Adam"]
UNLIKE_IOI = [  # {x} and {y} are in either order, {s} is one of them, and {z} is a third person
    "When {x} and {y} went to the lake, {s} and {z} gave a coin to",
    "After {x} met {y} at the hotel, {s}, who was with {z}, gave a camera to",
    "When {x}, {y} and {z} went to the museum, {s} gave a pencil to",
    "Then {x} and {y} had an argument, and {s}, a friend of {z}, said to",
    "The basket that {x} and {y} bought was given by {s} to",
    "Then {s} was at the airport and {s} saw {o} there, so {s} gave a coin to",
]


def pairs(a, b):
    return {part: [pair.split(":") for pair in text.split()] for part, text in (("a", a), ("b", b))}


DAYS = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"]
MONTHS = "January February March April May June July August September October November December".split()  # noqa: SIM905
SUCCESSORS = [pair for names in (DAYS, MONTHS) for pair in zip(names, names[1:])]  # noqa: RUF007
NOUNS = {"a": "key book letter bottle map chair horse window", "b": "camera coin basket pencil bridge rocket"}
VERBS = {"": "is", "s": "are"}
OWN = {  # pairs of a cue and its answer, and the templates of each part. {other} is another cue
    "capital": (
        pairs(
            "France:Paris Italy:Rome Spain:Madrid Japan:Tokyo Russia:Moscow Germany:Berlin China:Beijing Egypt:Cairo "
            "Greece:Athens Poland:Warsaw Ireland:Dublin Iran:Tehran",
            "Austria:Vienna Norway:Oslo Sweden:Stockholm Iraq:Baghdad Thailand:Bangkok Cuba:Havana Syria:Damascus",
        ),
        ["{when}, we flew to the capital of {cue}, the city of", "{when}, they met in {cue}'s capital,"],
        ["{when}, a storm hit the capital of {cue},", "{when}, he left for {cue} and its capital,"],
    ),
    "successor": (
        {"a": SUCCESSORS, "b": SUCCESSORS},
        ["{when}, the shop was shut on {cue} and", "{when}, it rained in the north, through {cue} and"],
        ["{when}, we were away for all of {cue} and", "{when}, the talks ran through {cue} and into"],
    ),
    "surname": (
        pairs(
            "Mary:Jones Sarah:Miller Anna:Davis John:Wilson David:Moore Peter:Clark Paul:Lewis Laura:Walker",
            "Nancy:Turner Emily:Parker George:Collins Henry:Murphy Robert:Cooper Lucy:Morgan",
        ),
        ["{when}, {other} {answer} came to town. We all liked Dr.", "{when}, I wrote to {other} {answer}. Dear Dr."],
        ["{when}, the prize went to {other} {answer}. The judges praised Dr."],
    ),
    "verb": (
        {part: [(n + s, verb) for n in nouns.split() for s, verb in VERBS.items()] for part, nouns in NOUNS.items()},
        ["{when}, I think that the {cue} near the {other}", "{when}, we know that the {cue} behind the {other}"],
        ["{when}, she says that the {cue} beside the {other}"],
    ),
    "antonym": (
        pairs(
            "hot:cold big:small good:bad fast:slow rich:poor young:old high:low strong:weak light:dark hard:soft "
            "long:short happy:sad",
            "right:wrong true:false black:white male:female positive:negative east:west north:south",
        ),
        [
            "{when}, we could not tell if it was {cue} or", "{when}, they came, both {cue} and",
            "{when}, it does not matter whether you are {cue} or",
        ],
        ["{when}, nobody asked if the thing is {cue} or", "{when}, it can be either {cue} or"],
    ),
    # These two were written last, and nothing was tuned on them.
    "plural": (
        pairs(
            "dog:dogs car:cars boy:boys room:rooms game:games gun:guns song:songs goal:goals man:men child:children",
            "cat:cats girl:girls book:books ship:ships woman:women horse:horses point:points city:cities",
        ),
        [
            "{when}, we had not one {cue} but two", "{when}, one {cue} turned into a hundred",
            "{when}, I wanted a single {cue}, and got three",
        ],
        ["{when}, it was one {cue} against many", "{when}, they began with one {cue}, and now have five"],
    ),
    "city": (
        pairs(
            "Mary:Paris John:London Anna:Boston Peter:Chicago Laura:Berlin David:Tokyo Sarah:Denver Paul:Rome",
            "Nancy:Seattle George:Dublin Emily:Toronto Henry:Madrid Lucy:Houston Robert:Sydney",
        ),
        [
            "{when}, {cue} moved to {answer} with {other}. They still live in",
            "{when}, {other} took a train to {answer}, and at noon arrived in",
            "{when}, I met {cue} in {answer}. We both loved the streets of",
        ],
        [
            "{when}, {cue} found a job in {answer}, so {other} also flew to",
            "{when}, a letter came from {answer}, because {cue} was staying in",
        ],
    ),
}  # fmt: skip
WHEN = {
    "a": "Today|Last year|In the end|Once again|Of course|After that|As usual|Sadly|Later|At last|Even so|Then",
    "b": "Meanwhile|To be sure|In fact|Luckily|Soon after",
}


def own_rows(name, count, seed, part):
    """They have no `wrong` and no `corrupt`, so those are tprog's own."""
    random, (cues, *templates), rows = Random(seed), OWN[name], []
    for _ in range(count):
        (cue, answer), (other, _) = random.sample(cues[part], 2)
        template, when = random.choice(templates[part == "b"]), random.choice(WHEN[part].split("|"))
        rows.append({"prompt": template.format(when=when, cue=cue, other=other, answer=answer), "answer": f" {answer}"})
    return rows


def unlike_ioi(count):
    random, rows = Random(0), []
    for number in range(count):
        s, o, z = random.sample(NAMES, 3)
        x, y = random.sample([s, o], 2)
        prompt = UNLIKE_IOI[number % len(UNLIKE_IOI)].format(x=x, y=y, z=z, s=s, o=o)
        rows.append({"prompt": prompt, "answer": [f" {name}" for name in (s, o, z)]})
    return rows


def shortcut():
    """The name that is not the nearest name, which is right on every template."""
    names = [f" {name}" for name in (*suite["WOMEN"]["a"], *suite["MEN"]["a"])]
    is_name = rasp.tokens.map(lambda token: int(token in names)).named("is_name")
    named = rasp.select(is_name, is_name, lambda key, query: key == 1)
    nearest = rasp.aggregate(rasp.select_closest(named), rasp.tokens).named("nearest_name")
    return rasp.aggregate(rasp.select_closest(named & rasp.select(rasp.tokens, nearest, rasp.NEQ)), rasp.tokens)


def listed(answer):
    return answer if isinstance(answer, list) else [answer]


def ids_of(text):
    return tuple(model.tokenizer.encode(text, add_special_tokens=False))


@cache
def top_tokens(prompts):
    return [reply.top for reply in model.ask([Prompt(ids_of(prompt)) for prompt in prompts])]


def agreement(folder, rows):
    """Of `program.py`, where the model gives an expected token, and on all rows."""
    run, right, expected = runpy.run_path(folder / "program.py")["run"], [], []
    for row, top in zip(rows, top_tokens(tuple(row["prompt"] for row in rows))):
        output = "".join(run(list(model.words(ids_of(row["prompt"]))))).split("|")
        expected.append(top in listed(row["answer"]))
        right.append(top in output and (not expected[-1] or set(output) <= set(listed(row["answer"]))))
    share = np.array(right)[expected].sum() / max(1, sum(expected))
    return f"{100 * share:.0f} of {sum(expected)} / {100 * np.mean(right):.0f}"


def faithfulness(heads, rows):
    tokens = ([model.ids(listed(row[key])) for key in ("answer", "wrong")] for row in rows)
    some = [Prompt(ids_of(row["prompt"]), ids_of(row["corrupt"]), *both) for row, both in zip(rows, tokens)]
    others = [head for head in model.all_heads if model.name(head) not in heads]
    corrupt, clean, circuit = model.patch(some, model.gates([(), others]))[0].mean(0)
    return f"{100 * (circuit - corrupt) / (clean - corrupt):.0f}"


def measure(name, seed, folder):
    behaviour = "ioi" if name in ("shortcut", "random") else name
    draw, began = own_rows if name in OWN else suite["rows"], time.process_time()
    rows, settings = draw(behaviour, 400, seed, "a"), {"seed": seed, "overwrite": True}
    if name == "random":
        rows = [{"prompt": row["prompt"], "corrupt": row["corrupt"]} for row in rows]
        result = tprog.decompile(untrained(load()), rows, folder, tokens=model.tokenizer, **settings)
    else:
        result = tprog.decompile(
            options.model, rows, folder, program=shortcut() if name == "shortcut" else None, **settings
        )
    seconds, found, other = time.process_time() - began, result.metrics["model"], draw(behaviour, 150, 99, "b")
    heads = [head["head"] for head in found["circuit"]]
    is_measured = name in suite["BEHAVIOURS"]
    verdicts = (
        f"{each['name']} {each['verdict']} {each['interchange_accuracy']:.0%} / {each['controls']['control_heads']:.0%}"
        for each in found["variables"]
        if each["controls"]
    )
    figures = [
        name, seed, len(result.program.operations), agreement(folder, other) if name != "random" else "",
        agreement(folder, unlike_ioi(120)) if behaviour == "ioi" and name != "random" else "", len(heads),
        f"{100 * (found['faithfulness'] or 0):.0f} / {faithfulness(heads, other[:60]) if is_measured else ''}",
        ", ".join(verdicts), round(seconds), f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.1f}",
    ]  # fmt: skip
    print("|", " | ".join(map(str, figures)), "|", flush=True)


def load():
    return prepared(hugging_face.load_model(options.model, lambda module: None))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("behaviours", type=Path)
    parser.add_argument("names", nargs="*", help="by default all")
    parser.add_argument("--model", default="openai-community/gpt2")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0])
    parser.add_argument("--out", type=Path, help="keeps the runs")
    options = parser.parse_args()
    suite = runpy.run_path(options.behaviours)
    model = LanguageModel(load(), hugging_face.load_auto_tokenizer(options.model), "cpu")
    print(
        "| Behaviour | Seed | Operations | Agreement on b: expected / all | On unlike prompts | Heads "
        "| Faithfulness: held out / b | Patching: follows / control heads | CPU seconds | Peak GB |"
    )
    with tempfile.TemporaryDirectory() as scratch:
        for seed in options.seeds:
            for name in options.names or [*suite["BEHAVIOURS"], *OWN, "shortcut", "random"]:
                measure(name, seed, (options.out or Path(scratch)) / f"{name}-{seed}")
