"""Pictures of a program: the report, the trace in a terminal, notebook views and Matplotlib figures."""

from tprog.view.explanation import Explanation, explain
from tprog.view.pages import program_html, selector_html, trace_html
from tprog.view.report import write_report

__all__ = ["Explanation", "explain", "program_html", "selector_html", "trace_html", "write_report"]
