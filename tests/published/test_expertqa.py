"""ExpertQA (Malaviya et al., NAACL 2024): answers of six systems, with their sources."""

import json
import re


def test_every_answer_parses_and_the_one_dangling_marker_is_found(project, data):
    path = data / "expertqa/answers.jsonl"
    answers = {row["id"]: row["answer"] for row in map(json.loads, path.read_bytes().splitlines())}
    done = project.run({"cases": str(path), "targets": {"all": {"recorded": "{{ answer }}"}}, "checks": ["citations"]})
    verdicts = {row["case"]: row["checks"][0] for row in done.results}
    assert (len(verdicts), done.check("citations")["errors"]) == (436, 0)
    assert [case for case, verdict in verdicts.items() if "dangling" in verdict["details"]] == [
        "rand_val-064-rr_gs_gpt4"
    ]
    assert sum(verdict.get("code") != "no_citation" for verdict in verdicts.values()) == 432
    for case, verdict in verdicts.items():
        cited = {name for sentence in verdict["details"]["sentences"] for name in sentence["cites"]}
        assert cited == set(re.findall(r"\[(\d+)\]", answers[case])), case
