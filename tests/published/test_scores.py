"""Published figures for the deterministic checks, through the command line."""

import json

import pytest


def rows(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def values(check):
    return {name: metric["value"] for name, metric in check["metrics"].items()}


@pytest.mark.parametrize("pair", ["en-de", "en-zh"])
@pytest.mark.parametrize(
    ("refs", "template"), [("A", "{{ references.A }}"), ("all", "{{ references.values() | list }}")]
)
def test_wmt22_bleu_and_chrf(project, data, pair, refs, template):
    folder = data / f"wmt22_{pair}"
    published = [row for row in json.loads((folder / "expected.json").read_bytes()) if row["refs"] == refs]
    done = project.run(
        {
            "cases": str(folder / "segments.jsonl"),
            "targets": {row["system"]: {"recorded": f"{{{{ outputs['{row['system']}'] }}}}"} for row in published},
            "checks": [{kind: {"reference": template, "gate": {"corpus": 0.3}}} for kind in ("bleu", "chrf")],
        }
    )
    assert (done.exit_code, len(published)) == (0, 3)
    for row in published:
        for kind in ("bleu", "chrf"):
            corpus = done.check(kind, row["system"])["metrics"]["corpus"]
            assert 100 * corpus["value"] == pytest.approx(row[f"{kind}_published"], abs=0.001)
            assert corpus["low"] < corpus["value"] < corpus["high"]


def test_summeval_rouge(project, data):
    folder, variants = data / "summeval", ("rouge1", "rouge2", "rougeL")
    checks = [
        {"rouge": {"name": name, "variant": name, "reference": "{{ reference }}", "gate": False}} for name in variants
    ]
    done = project.run({"cases": str(folder / "summeval.jsonl"), "checks": checks})
    found = {result["case"]: [check["score"] for check in result["checks"]] for result in done.results}
    expected = {row["id"]: [row[name] for name in variants] for row in rows(folder / "expected_rouge.jsonl")}
    in_ascii = [row["id"] for row in rows(folder / "summeval.jsonl") if (row["output"] + row["reference"]).isascii()]
    assert len(in_ascii) > 1000
    for case in in_ascii:
        assert found[case] == pytest.approx(expected[case], abs=1e-9)


def test_gsm8k_flags(project, data):
    path = data / "gsm8k" / "gsm8k.jsonl"
    flags = {(model, row["id"]): out["is_correct"] for row in rows(path) for model, out in row["outputs"].items()}
    targets = {model: {"recorded": f"{{{{ outputs['{model}'].text }}}}"} for model, _ in flags}
    done = project.run({"cases": str(path), "targets": targets, "checks": [{"number": "{{ answer }}"}]})
    assert len(flags) == 5276
    assert {(result["target"], result["case"]): result["status"] for result in done.results} == {
        key: "pass" if right else "fail" for key, right in flags.items()
    }


def test_json_schema_suite(project, data):
    cases = rows(data / "json_schema_suite" / "cases.jsonl")
    project.write("cases.jsonl", [{**case, "output": json.dumps(case["data"])} for case in cases])
    done = project.run(
        {"cases": "cases.jsonl", "checks": [{"json": {"schema": "{{ schema }}", "draft": "{{ draft }}"}}]}
    )
    assert len(cases) == 2154
    assert {result["case"]: result["status"] for result in done.results} == {
        case["id"]: "pass" if case["valid"] else "fail" for case in cases
    }


def test_banking77(project, data):
    folder = data / "banking77"
    done = project.run(
        {
            "cases": {
                "file": str(folder / "baseline_predictions.jsonl"),
                "join": {"file": str(folder / "test.jsonl"), "key": "id"},
            },
            "targets": {"bayes": {"recorded": "{{ pred }}"}},
            "checks": [{"label": "{{ label }}"}],
        }
    )
    published = {"accuracy": 0.795779, "macro_f1": 0.788426, "kappa": 0.793092, "mcc": 0.793539}
    check = done.check("label")
    assert {name: values(check)[name] for name in published} == pytest.approx(published, abs=1e-6)
    assert [sum(row) for row in check["confusion"]["counts"]] == [40] * 77


@pytest.mark.parametrize("scored", [False, True])
def test_sms_spam(project, data, scored):
    options = {"expected": "{{ label }}", "positive": "spam"}
    published = {"accuracy": 0.986724, "f1": 0.949246, "mcc": 0.941994, "kappa": 0.941614}
    suite = {"cases": str(data / "sms_spam" / "scores.jsonl"), "checks": [{"label": options}]}
    if scored:
        options["score"] = "{{ p_spam }}"
        published |= {"roc_auc": 0.980105, "average_precision": 0.965374}
    else:
        suite["targets"] = {"bayes": {"recorded": "{{ pred }}"}}
    check = project.run(suite).check("label")
    assert (check["confusion"]["labels"], check["confusion"]["counts"]) == (["ham", "spam"], [[4808, 19], [55, 692]])
    assert {name: values(check)[name] for name in published} == pytest.approx(published, abs=1e-6)
