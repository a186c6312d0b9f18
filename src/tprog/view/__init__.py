"""Pictures of a program: the report, the trace in a terminal, notebook views and Matplotlib figures."""

from tprog.view.explanation import Explanation, explain
from tprog.view.figures import attention_figure, circuit_figure, residual_figure
from tprog.view.report import write_report

__all__ = ["Explanation", "attention_figure", "circuit_figure", "explain", "residual_figure", "write_report"]
