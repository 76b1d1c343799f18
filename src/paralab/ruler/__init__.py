"""RULER (Liu et al., 2022): abstract rules, learned by REINFORCE, that guide a generator."""

from typing import TYPE_CHECKING

from paralab.exports import on_first_use

if TYPE_CHECKING:
    from paralab.ruler.evaluator import ProxyReward as ProxyReward
    from paralab.ruler.evaluator import RuleEvaluator as RuleEvaluator
    from paralab.ruler.generator import Generator as Generator
    from paralab.ruler.learner import RuleLearner as RuleLearner
    from paralab.ruler.reinforce import Reinforce as Reinforce
    from paralab.ruler.rule import Rule as Rule
    from paralab.ruler.rulebook import Rulebook as Rulebook
    from paralab.ruler.separator import CodePredictor as CodePredictor
    from paralab.ruler.separator import Separator as Separator

__getattr__, __all__ = on_first_use(
    __name__,
    {
        "Rule": "rule",
        "RuleLearner": "learner",
        "RuleEvaluator": "evaluator",
        "ProxyReward": "evaluator",
        "Reinforce": "reinforce",
        "Rulebook": "rulebook",
        "Generator": "generator",
        "Separator": "separator",
        "CodePredictor": "separator",
    },
)
