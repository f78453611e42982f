"""The models under test and the judges. Another package adds a kind through the `genevals.targets` entry points."""

from genevals.plugins import Registry
from genevals.targets.base import Model, Request, Resources, Target
from genevals.targets.failures import Fatal, Transient
from genevals.targets.keys import MASK
from genevals.targets.session import Policy, Session

TARGETS: Registry[Target] = Registry(
    "genevals.targets",
    {
        "recorded": "genevals.targets.recorded:Recorded",
        "python": "genevals.targets.python:Python",
        "openai": "genevals.targets.openai:OpenAI",
        "anthropic": "genevals.targets.anthropic:Anthropic",
        "litellm": "genevals.targets.litellm:LiteLLM",
        "http": "genevals.targets.http:Http",
        "command": "genevals.targets.command:Command",
        "huggingface": "genevals.targets.huggingface:HuggingFace",
        "baseline": "genevals.targets.baseline:Baseline",
    },
)

__all__ = ["MASK", "TARGETS", "Fatal", "Model", "Policy", "Request", "Resources", "Session", "Target", "Transient"]
