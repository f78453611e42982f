import pytest

APP = """
import json, random, re

async def shouting(prompt):
    return "angry" if prompt.isupper() else "calm"

async def steady(prompt):
    return "calm"

async def echo(prompt):
    return prompt

async def total(prompt):
    return f"It comes to {sum(map(float, re.findall(r'[0-9.]*[0-9]', prompt)))}"
"""


@pytest.fixture
def relate(project):
    """Runs relations on the field `text`, against a function of APP or of the given source."""

    def run(function, texts, *relations, source="", args=(), **suite):
        name = f"app{project.runs}.py"
        project.write(name, APP + source)
        project.write("cases.jsonl", [text if isinstance(text, dict) else {"text": text} for text in texts])
        suite = {
            "prompt": "{{ text }}",
            "targets": {"app": {"python": f"{name}:{function}"}},
            "cases": "cases.jsonl",
            "relations": [{"field": "text", **relation} for relation in relations],
            **suite,
        }
        done = project.run({key: value for key, value in suite.items() if value is not None}, *args)
        assert done.exit_code != 2, done.output
        if hasattr(done, "results"):
            ordered = sorted(done.results, key=lambda result: (result["index"], result["repeat"]))
            done.verdicts = [verdict for result in ordered for verdict in result["checks"]]
            done.statuses = [verdict["status"] for verdict in done.verdicts]
        return done

    return run
