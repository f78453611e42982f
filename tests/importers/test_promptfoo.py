import json
from pathlib import Path

import pytest

import genevals

HERE = Path(__file__).parent
# What promptfoo 0.126.0 said of each test and prompt; benchmarks/promptfoo_verdicts.py records it.
THEIRS = json.loads((HERE / "promptfoo_verdicts.json").read_text())


@pytest.mark.parametrize("config", THEIRS)
def test_gives_promptfoos_verdict_for_each_case(project, endpoint, monkeypatch, config):
    monkeypatch.setenv("OPENAI_BASE_URL", f"{endpoint.url}/v1")
    monkeypatch.setenv("OPENAI_API_KEY", "a-made-up-key")
    done = project.cli("import", "promptfoo", HERE / "configs" / config, "--out", "new.eval.yaml")
    assert done.exit_code == 0, done.output
    run = genevals.run("new.eval.yaml")
    assert not any(target["errors"] for target in run.summary["targets"].values())
    gated = {name for name, info in run.folder.manifest.checks.items() if info.gate}
    ours = [[] for _ in THEIRS[config]]
    for result in sorted(run.results(), key=lambda result: result.target):
        ours[result.index].append(all(check.status == "pass" for check in result.checks if check.name in gated))
    assert ours == THEIRS[config]


def test_what_is_left_is_listed_by_line_and_keeps_the_suite_from_passing(project):
    project.write(
        "promptfooconfig.yaml",
        """
        prompts: ["{{q}}", "{{ q | dump }}", "file://prompt.js"]
        providers:
          - echo
          - bedrock:titan
        scenarios: [a]
        tests:
          - vars: {q: hi}
            assert:
              - {type: contains, value: hi}
              - {type: javascript, value: output.length > 1}
              - {type: bleu, value: hi, threshold: 0.5}
              - {type: equals, value: HI, transform: output.toUpperCase()}
          - vars: {q: "{{ other }}"}
            options: {prefix: x}
        """,
    )
    done = project.cli("import", "promptfoo", "promptfooconfig.yaml")
    assert done.exit_code == 3
    lines = [int(line.split(":")[1]) for line in done.output.splitlines()[2:]]
    assert lines == [1, 1, 4, 5, 10, 11, 12, 13, 13, 14]
    assert project.cli("run", "promptfooconfig.eval.yaml").exit_code == 3
    assert "exists already" in project.cli("import", "promptfoo", "promptfooconfig.yaml").output


def test_a_key_in_the_configuration_is_not_copied(project):
    providers = [
        {"id": "openai:gpt-4o", "config": {"apiKey": "hunter2-hunter2"}},
        {"id": "https://example.com/ask", "config": {"headers": {"Authorization": "Bearer hunter2-hunter2"}}},
    ]
    project.write("c.yaml", {"prompts": ["a"], "providers": providers, "tests": [{"assert": [{"type": "is-json"}]}]})
    done = project.cli("import", "promptfoo", "c.yaml")
    assert "`apiKey` has no counterpart" in done.output
    assert "hunter2" not in done.output + (project.folder / "c.eval.yaml").read_text()
