"""Pictures of a program: the report, the trace in a terminal, notebook views and Matplotlib figures."""
