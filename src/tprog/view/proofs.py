"""The result of `prove` in words, for the terminal and for the report."""

from collections.abc import Mapping, Sequence
from typing import Any

from tprog.errors import counted

_TOKENS_SHOWN = 20
_METHODS = {"automata": "comparing automata", "solver": "a SAT solver", "enumeration": "trying every input"}


def proof_text(proof: Mapping[str, Any], others: Sequence[str]) -> str:
    """`others` names the second program, and then any assumption."""
    is_property, (other, *assumed) = proof["kind"] == "property", others
    if proof["result"] == "different":
        tokens = " ".join(proof["input"]) or "the empty input"
        return f"{f'{other} fails' if is_property else f'It differs from {other}'} on: {tokens}"
    vocabulary, most = proof["vocabulary"], proof["max_length"]
    listed = " ".join(vocabulary[:_TOKENS_SHOWN]) + f" … ({len(vocabulary):,} tokens)" * (
        len(vocabulary) > _TOKENS_SHOWN
    )
    lengths = "of any length" if most is None else f"of up to {counted(most, 'token')}"
    claim = f"{other} holds" if is_property else f"it equals {other}"
    where = "".join(f" where {name} holds" for name in assumed)
    methods = " and ".join(_METHODS[method] for method in proof["methods"])
    proved = f"Proved{f', by {methods}' * bool(methods)}: {claim} on every input {lengths}{where}, over {listed}."
    return proved if proof["result"] == "proved" else f"{proved} Beyond that it is unknown, as {proof['reason']}."
