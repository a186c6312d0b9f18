"""The search learner: the shortest program that explains the examples."""

from tprog.search.driver import Found, search

__all__ = ["Found", "search"]
