"""Stand-ins that have the names and the fields of Tracr's classes, and compute nothing."""

import enum


class RASPExpr:
    fields = ()
    name = "a name (as Tracr writes-1)"

    def __init__(self, *values):
        vars(self).update(zip(self.fields, values, strict=True))

    def __call__(self, tokens):
        raise AssertionError("Tracr's evaluator was called")

    @property
    def children(self):
        return [value for value in vars(self).values() if isinstance(value, RASPExpr)]


def node(name, *fields):
    return type(name, (RASPExpr,), {"fields": fields, "__hash__": None})


tokens, indices, length = node("TokensType")(), node("IndicesType")(), node("LengthType")()
Full, ConstantSOp = node("Full", "fill"), node("ConstantSOp", "value")
Map, SequenceMap = node("Map", "f", "inner"), node("SequenceMap", "f", "fst", "snd")
LinearSequenceMap = node("LinearSequenceMap", "fst", "snd", "fst_fac", "snd_fac")
Aggregate, SelectorWidth = node("Aggregate", "selector", "sop", "default"), node("SelectorWidth", "selector")
Select, SelectorNot = node("Select", "keys", "queries", "predicate"), node("SelectorNot", "inner")
SelectorAnd, SelectorOr = node("SelectorAnd", "fst", "snd"), node("SelectorOr", "fst", "snd")


class Comparison(enum.Enum):
    EQ, LT, LEQ, TRUE, FALSE = "==", "<", "<=", "True", "False"

    def __call__(self, key, query):
        return key < query if self is Comparison.LT else key == query
