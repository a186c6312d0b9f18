"""Building a finished language model again, for its stored weights to be loaded into."""

from tprog.gradient.language.models import LanguageModel
from tprog.gradient.language.paper import PaperBlueprint, PaperModel
from tprog.gradient.language.rules import Rules, RulesBlueprint

LanguageBlueprint = RulesBlueprint | PaperBlueprint


def empty_model(blueprint: LanguageBlueprint) -> LanguageModel:
    return Rules(blueprint) if isinstance(blueprint, RulesBlueprint) else PaperModel(blueprint).discretised()
