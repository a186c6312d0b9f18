"""A GPT-2 whose weights are written by hand: it answers with the first name that is not the repeated one.

Head 0.1 finds a repeated name, 1.2 brings it to the last position, and 2.3 copies another. All else writes nothing.
"""

from random import Random

import tokenizers
import torch
import transformers

NAMES = [f" {name}" for name in ("Ann", "Bob", "Cy", "Di", "Ed", "Flo", "Gus", "Hal", "Ida", "Jo", "Kit", "Lu")]
WORDS = [f" {word}" for word in ("when", "and", "met", "left", "so", "then", "thanked", "paid", "at", "home")]
TEXTS = [*NAMES, *WORDS, "<s>", "<unk>"]
TEMPLATES = [" when{x} and{y} left{s} thanked", " so{x} met{y} at home and then{s} paid", " then{x} met{y} so{s} paid"]
LONGEST, HEAD, HEADS = 20, 48, 4
# Where each part of the stream begins. The last dimension stays 0, so that weights can undo the norm's centring.
TOKEN, PLACE, REPEATED, SUBJECT, ANSWER, IS_NAME, ONE = 0, 24, 44, 56, 68, 80, 81


def tokenizer():
    pieces = tokenizers.Tokenizer(tokenizers.models.WordLevel({text: n for n, text in enumerate(TEXTS)}, "<unk>"))
    pieces.pre_tokenizer = tokenizers.pre_tokenizers.Split(tokenizers.Regex(r" ?\w+"), "isolated")
    pieces.decoder = tokenizers.decoders.Fuse()
    return transformers.PreTrainedTokenizerFast(tokenizer_object=pieces, bos_token="<s>")


def rows(count, names=NAMES[:8]):
    random, made = Random(0), []
    for _ in range(count):
        subject, other, third = random.sample(names, 3)
        template, (x, y) = random.choice(TEMPLATES), random.sample([subject, other], 2)
        prompt, corrupt = (template.format(x=x, y=y, s=name) for name in (subject, third))
        made.append({"prompt": prompt, "corrupt": corrupt, "answer": other, "wrong": subject})
    return made


@torch.no_grad()
def planted_model():
    width, eye = HEAD * HEADS, torch.eye(HEAD * HEADS)
    sizes = {"vocab_size": len(TEXTS), "n_positions": LONGEST, "n_embd": width, "n_layer": 3, "n_head": HEADS}
    settings = {"n_inner": 4, "layer_norm_epsilon": 1e6, "scale_attn_weights": False, "tie_word_embeddings": False}
    model = transformers.GPT2LMHeadModel(transformers.GPT2Config(**sizes, **settings, bos_token_id=22, eos_token_id=22))
    for name, weight in model.named_parameters():
        weight.fill_(1e3 if ".ln_" in name and name.endswith("weight") else 0)  # so a norm only centres

    def reading(first, count=1):
        return eye[first : first + count] - eye[-1]

    def plant(layer, head, matches, value, target):
        """`matches` are pairs of what the query and the key read."""
        attention, place = model.transformer.h[layer].attn, head * HEAD
        for offset, part in enumerate([*map(torch.cat, zip(*matches)), value]):
            attention.c_attn.weight[:, offset * width + place :][:, : len(part)] = part.T
        attention.c_proj.weight[place : place + len(value)] = eye[target : target + len(value)]

    body, count = model.transformer, len(NAMES)
    body.wte.weight[:] = eye[: len(TEXTS)] + eye[ONE] + (torch.arange(len(TEXTS)) < count)[:, None] * eye[IS_NAME]
    body.wpe.weight[:] = eye[PLACE : PLACE + LONGEST]
    one, start, name, place = reading(ONE), reading(22), reading(TOKEN, count), reading(PLACE, LONGEST)
    later = 3 * torch.arange(LONGEST).float()[None] @ place
    plant(0, 1, [(20 * name, name), (-40 * place, place), (one, 10 * start)], name, REPEATED)
    repeated = reading(REPEATED, count)
    plant(1, 2, [(one, 160 * repeated.sum(0) + 80 * start + later)], repeated, SUBJECT)
    plant(
        2, 3, [(one, 160 * reading(IS_NAME) + 80 * start - later), (-200 * reading(SUBJECT, count), name)], name, ANSWER
    )
    model.lm_head.weight[:count] = 8 * reading(ANSWER, count)
    return model.eval()
