"""The result of `prove` in words, for the terminal and for the report."""

from collections.abc import Mapping, Sequence
from typing import Any

from tprog.errors import counted

_TOKENS_SHOWN = 20
_METHODS = {"automata": "comparing automata", "solver": "a SAT solver", "enumeration": "trying every input"}


def proof_lines(proof: Mapping[str, Any], others: Sequence[str]) -> list[str]:
    """`others` names the second program, and then any assumption."""
    is_property, (other, *assumed) = proof["kind"] == "property", others
    vocabulary, most = proof["vocabulary"], proof["max_length"]
    listed = " ".join(vocabulary[:_TOKENS_SHOWN])
    listed += f" … ({len(vocabulary):,} tokens)" if len(vocabulary) > _TOKENS_SHOWN else ""
    among = "".join(f" where {name} holds" for name in assumed) + f", over {listed}"
    if proof["result"] == "different":
        fault = f"{other} fails" if is_property else f"It differs from {other}"
        if not proof["input"]:
            return [f"{fault} on the empty input."]
        return [f"{fault} on: {' '.join(proof['input'])}", f"There is no shorter such input{among}."]
    inputs = "non-empty input" if is_property or assumed else "input"
    lengths = "of any length" if most is None else f"of up to {counted(most, 'token')}"
    if generated := proof.get("generated_length"):
        lengths += f", as far as both can write ({generated} tokens with the prompt)"
    claim = f"{f'{other} holds' if is_property else f'it equals {other}'} on every {inputs} {lengths}{among}."
    if proof["result"] == "unknown":
        return [f"Unknown, as {proof['reason']}. " + (f"So far, {claim}" if most else "No length was proved.")]
    return [f"Proved, by {' and '.join(_METHODS[method] for method in proof['methods'])}: {claim}"]
