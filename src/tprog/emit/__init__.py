"""A `Program` as one Python file that needs only the standard library, and that file as a `Program` again."""

from tprog.emit.source import OUTPUT, Source, emit_python

__all__ = ["OUTPUT", "Source", "emit_python"]
