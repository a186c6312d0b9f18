"""What a report shows of training: how the choices sharpened, and which algorithms the restarts found."""

from collections.abc import Mapping
from typing import Any

from tprog.errors import counted


def restarts_text(training: Mapping[str, Any]) -> str:
    """How many of the short recipe's models were exact, and how many algorithms are among them."""
    exact, algorithms = training["exact"], training["algorithms"]
    trained = f"Training restarts many small models side by side. {exact:,} of {counted(training['models'], 'model')}"
    text = f"{trained} {'was' if exact == 1 else 'were'} exact."
    if (examined := sum(algorithm["models"] for algorithm in algorithms)) < 2:
        return text
    which = "They" if examined == exact else f"The {examined} of them that were simplified"
    return f"{text} {which} are {counted(len(algorithms), 'different program') if algorithms[1:] else 'one program'}."
