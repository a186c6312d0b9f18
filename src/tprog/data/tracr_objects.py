"""Recognising the objects of Tracr, which is never imported."""


def is_tracr(item: object) -> bool:
    """Whether it is an expression or a selector of Tracr's RASP."""
    return any(kind.__name__ == "RASPExpr" for kind in type(item).__mro__)
