"""Review mode, from the first key to `genevals calibrate`."""

import json

import pytest

JUDGE = """
    import json

    def judge(prompt):
        return json.dumps({"reason": "JUDGE'S WORDS", "verdict": VERDICT})
"""


@pytest.fixture
def run(project):
    def run(check, verdict, **settings):
        project.write("judge.py", JUDGE.replace("VERDICT", verdict))
        cases = [{"id": at, "output": f"day {at} is {'sunny' if at % 3 else 'wet'}", "old": "old"} for at in range(12)]
        project.write("cases.jsonl", cases)
        judges = {"main": {"python": "judge.py:judge"}}
        return project.run({"cases": "cases.jsonl", "judges": judges, "checks": [check], **settings})

    return run


def downloaded(page, path):
    with page.expect_download() as download:
        page.click("text=Download labels")
    download.value.save_as(path)
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def test_label_reload_download_and_calibrate(run, project, cli, report):
    done = run({"judge": {"name": "nice", "rubric": "The weather is nice."}}, "'sunny' in str(prompt)")
    shown = report(done)
    page = shown.page
    assert "uncalibrated" in shown.text(".rates") and "uncalibrated" in shown.text(".gates")
    assert "JUDGE'S WORDS" in shown.show("case?id=0").text()
    shown.show("review")
    page.fill("[name=rater]", "robin")
    page.keyboard.press("Tab")
    for rated in range(12):
        if rated == 5:
            shown.after(page.reload)
        assert shown.text("[role=status]") == f"{rated} of 12 rated · item {rated + 1}"
        assert "JUDGE'S WORDS" not in page.content().partition("<main>")[2].partition("</main>")[0]
        assert page.locator("#view .status").count() == 0
        day = int(shown.text(".rated .passage").split()[1])
        if day == 4:
            page.keyboard.press("n")
            page.keyboard.type("fog, perhaps")
            page.keyboard.press("Enter")
        page.keyboard.press("p" if day < 6 else "f")
    labels = downloaded(page, project.folder / "mine.jsonl")
    assert {(int(each["case"]), each["label"], each["rater"], each["note"]) for each in labels} == {
        (day, "pass" if day < 6 else "fail", "robin", "fog, perhaps" * (day == 4)) for day in range(12)
    }
    calibrated = cli("calibrate", done.folder, "--check", "nice", "--labels", "mine.jsonl")
    assert calibrated.exit_code != 2, calibrated.output
    cli("report", done.folder)
    shown.after(page.reload)
    assert shown.cells("calibration") == {
        "Labels fail, check fail": (2, ["6", "9"]),
        "Labels fail, check pass": (4, ["10", "11", "7", "8"]),
        "Labels pass, check fail": (2, ["0", "3"]),
        "Labels pass, check pass": (4, ["1", "2", "4", "5"]),
    }


def test_choosing_between_two_outputs_saves_the_winner_whatever_its_place(run, project, cli, report):
    targets = {"new": {"recorded": "{{ output }}"}, "old": {"recorded": "{{ old }}"}}
    done = run({"pairwise": {"rubric": "It says more.", "against": "old"}}, "'a'", targets=targets)
    shown, keys = report(done, "review"), []
    for _ in range(12):
        keys.append("b" if shown.text(".rated .passage") == "old" else "a")
        shown.page.keyboard.press(keys[-1])
    assert set(keys) == {"a", "b"}
    assert [each["label"] for each in downloaded(shown.page, project.folder / "mine.jsonl")] == ["win"] * 12
    calibrated = cli("calibrate", done.folder, "--labels", "mine.jsonl")
    assert calibrated.exit_code != 2, calibrated.output
