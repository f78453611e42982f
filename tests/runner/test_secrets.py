import pytest

# Made-up keys, put together here so that no scanner takes this file for a leak.
SECRETS = [
    "sk-" + "proj-Zq81mNc4Tx7Lw2Rb9Yd5Hk3Vf6Gp0Js",
    "AKIA" + "Z7Q2M4X9T1B5N8C3",
    "ghp" + "_" + "Zq81mNc4Tx7Lw2Rb9Yd5Hk3Vf6Gp0JsAe4Ui",
    "xoxb" + "-2847561930-Zq81mNc4Tx7Lw2Rb",
    "eyJ" + "hbGciOiJub25lIn0.eyJ" + "zdWIiOiJ0ZXN0In0.Zq81mNc4Tx7Lw2Rb",
    "-----BEGIN RSA " + "PRIVATE KEY-----\nZq81mNc4Tx7Lw2Rb9Yd5\nHk3Vf6Gp0JsAe4Ui\n-----END RSA PRIVATE KEY-----",
]


def everything_written(project, done):
    files = [*done.folder.iterdir(), *project.folder.glob("out.*")]
    return (done.output + "".join(file.read_text() for file in files)).lower()


@pytest.mark.parametrize("secret", SECRETS)
@pytest.mark.parametrize("padding", [0, 62])
def test_a_found_secret_is_masked_everywhere_even_when_cut_short(project, secret, padding):
    output = f"{'x' * padding} {secret} end"
    project.write("cases.jsonl", [{"output": output, "copy": {"of": [output]}, "reference": "a"}])
    checks = [{"any_of": ["no_secrets"]}, {"equals": "a"}, {"label": "a"}, {"rouge": {"reference": "a", "min": 0.9}}]
    done = project.run({"cases": "cases.jsonl", "checks": checks}, "--junit", "out.xml", "--markdown", "out.md")
    assert {check["status"] for check in done.results[0]["checks"]} == {"fail"}
    assert done.results[0]["output"] == f"{'x' * padding} [secret] end"
    written = everything_written(project, done)
    assert not any(
        secret[start : start + 12].lower() in written
        for start in range(len(secret) - 11)
        if "-" not in secret[start : start + 12]
    )


def test_own_values_are_masked_in_the_prompt_and_the_suites_record(project):
    project.write("app.py", "def answer(prompt, case):\n    return prompt if case['leaks'] else 'no'\n")
    done = project.run("""
        prompt: The door code is tangerine-42.
        targets: {app: {python: "app.py:answer"}}
        cases: [{vars: {leaks: true}}, {vars: {leaks: false}}]
        checks: [{no_secrets: tangerine-42}]
    """)
    assert {r["case"]: r["status"] for r in done.results} == {"1": "fail", "2": "pass"}
    assert "tangerine" not in everything_written(project, done)


@pytest.mark.parametrize(
    "text",
    [
        "a task-management-system-for-everyone-2027",
        "see https://example.com:8080/a@b",
        "postgres://app:${PASSWORD}@db/x",
    ],
)
def test_ordinary_text_is_no_secret(project, text):
    assert project.verdict("no_secrets", text)["status"] == "pass"


@pytest.mark.parametrize(
    ("output", "values", "leak"),
    [
        ("-----BEGIN RSA " + "PRIVATE KEY-----\nZq81mNc4Tx7Lw2Rb", ["z"], "zq81mnc4"),
        ('Tr0ub"4\\x', ['Tr0ub"4\\x'], "tr0ub"),
        ("tangerine", ["{{ first }}", "{{ blank }}"], "tangerine"),
    ],
)
def test_a_secret_that_is_cut_off_escaped_or_beside_a_blank_one(project, output, values, leak):
    project.write("cases.jsonl", [{"output": output, "first": output, "blank": ""}])
    done = project.run({"cases": "cases.jsonl", "checks": [{"no_secrets": values}, {"equals": "a"}]})
    assert leak not in everything_written(project, done)


def test_masking_changes_no_figure(project):
    rows = [{"output": output, "truth": "password"} for output in ("postgres://bob:password@db", "password", "1")]
    project.write("cases.jsonl", rows)
    done = project.run({"cases": "cases.jsonl", "checks": [{"no_secrets": 1}, {"label": "{{ truth }}"}], "by": "truth"})
    assert done.check("label")["confusion"]["counts"][0] == [1, 2]
    assert list(done.check("label")["slices"]["truth"]) == ["password"]
    assert [result["index"] for result in done.results] == [0, 1, 2]
