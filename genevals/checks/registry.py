"""The kinds of check. Another package adds one through the `genevals.checks` entry point group."""

from genevals.checks.base import Check
from genevals.plugins import Registry

CHECKS: Registry[Check] = Registry(
    "genevals.checks",
    {
        "equals": "genevals.checks.matching:Equals",
        "contains": "genevals.checks.matching:Contains",
        "regex": "genevals.checks.matching:Regex",
        "number": "genevals.checks.number:NumberCheck",
        "length": "genevals.checks.size:Length",
        "latency": "genevals.checks.size:Latency",
        "cost": "genevals.checks.size:Cost",
        "no_secrets": "genevals.checks.secrets:NoSecrets",
        "bleu": "genevals.checks.translation:Bleu",
        "chrf": "genevals.checks.translation:Chrf",
        "rouge": "genevals.checks.overlap:Rouge",
        "token_f1": "genevals.checks.overlap:TokenF1",
        "json": "genevals.checks.json:Json",
        "label": "genevals.checks.label:Label",
        "score": "genevals.checks.custom:Score",
        "python": "genevals.checks.custom:Python",
        "any_of": "genevals.checks.any_of:AnyOf",
        "unit_tests": "genevals.checks.unit_tests:UnitTests",
        "citations": "genevals.checks.citations:Citations",
        "tool_calls": "genevals.checks.tool_calls:ToolCalls",
        "grounded": "genevals.checks.semantic:Grounded",
        "similar": "genevals.checks.semantic:Similar",
        "judge": "genevals.checks.judge:Judge",
        "pairwise": "genevals.checks.pairwise:Pairwise",
    },
)
