"""`evaluate`: how often is a program right, and where is it wrong?"""

from tprog.verification.evaluate import evaluate

__all__ = ["evaluate"]
