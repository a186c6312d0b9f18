"""Programs for natural language, whose inputs are learned classes of words."""

from tprog.gradient.language.learner import language_recipe, train_language
from tprog.gradient.language.models import LanguageModel
from tprog.gradient.language.stored import LanguageBlueprint, empty_model

__all__ = ["LanguageBlueprint", "LanguageModel", "empty_model", "language_recipe", "train_language"]
