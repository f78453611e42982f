"""The same cases give the same verdicts in every format, as pandas writes it, or an error that names the cause."""

import random
from functools import partial

import numpy
import pandas
import pytest

import genevals
from genevals.checks import CHECKS
from genevals.model.errors import InvalidInput
from tests.samples import SAMPLES

WRITERS = {
    "cases.jsonl": partial(pandas.DataFrame.to_json, orient="records", lines=True),
    "cases.csv": pandas.DataFrame.to_csv,
    "cases.tsv": partial(pandas.DataFrame.to_csv, sep="\t", index=False),
    "cases.xlsx": partial(pandas.DataFrame.to_excel, engine="xlsxwriter"),
    "openpyxl.xlsx": partial(pandas.DataFrame.to_excel, engine="openpyxl", index=False),
    "cases.parquet": pandas.DataFrame.to_parquet,
}
AWKWARD = ["", "", ' "so"', ", it's", "\tand;|", "\nnext, line", " \\n", " 007", " é 語 🙂", " ['x']", " {{ 6*7 }}"]
CONDITIONS = [
    "amount > limit",
    "not refused",
    "refused == false or amount == 10",
    "lang == 'de'",
    "'vpn' in topics",
    "topics | length > 1",
    "amount + limit < 20",
    "note is defined",
    "meta.level >= 2",
]


def varied(value, draw):
    """The value with awkward text at the end of some of its texts."""
    if isinstance(value, list):
        return [varied(item, draw) for item in value]
    return value + draw.choice(AWKWARD) if isinstance(value, str) else value


def cases_for(sample, draw):
    """The sample's two cases, and changed copies of them, with columns for the conditions."""
    rows = [sample.fields | sample.passing, sample.fields | sample.failing]
    for row in rows * 2:
        changed = draw.choice(sorted(row))
        rows.append(row | {changed: varied(row[changed], draw)})
    return [
        row
        | {
            "id": f"0{number}",
            "amount": draw.choice([9, 10, 100, 2.5]),
            "limit": draw.choice([9, 10]),
            "refused": draw.choice([True, False]),
            "lang": draw.choice(["de", "DE", "en", "NA"]),
            "topics": draw.sample(["vpn", "vpn-client", "it's", "mail"], draw.randint(1, 3)),
            "note": draw.choice([None, "Urgent"]),
            "meta": {"level": draw.randint(1, 3), "seen": ["a", "b"]},
        }
        for number, row in enumerate(rows)
    ]


def frames(rows):
    """With Python's lists, and with the arrays that a frame has once it has been read from Parquet."""
    frame = pandas.DataFrame(rows)
    frame.to_parquet("arrays.parquet")
    return frame, pandas.read_parquet("arrays.parquet")


def verdicts(suite):
    results = genevals.run(suite).results()
    return {result.case: [(check.status, check.score) for check in result.checks] for result in results}


def in_every_format(rows, suite_for):
    """The verdicts on each file, or the error that refused it."""
    found = {}
    for cells, frame in zip(("lists", "arrays"), frames(rows), strict=True):
        for name, write in WRITERS.items():
            if cells == "lists" or name == "cases.csv":
                write(frame, name)
                try:
                    found[cells, name] = verdicts(suite_for(name))
                except InvalidInput as error:
                    found[cells, name] = error
    return found


@pytest.mark.parametrize("kind", CHECKS.builtin)
def test_every_check_gives_the_same_verdicts_in_every_format(project, kind):
    sample = SAMPLES[kind]
    if sample.needs:
        pytest.importorskip(sample.needs)
    for name, content in sample.files.items():
        project.write(name, content)
    draw = random.Random(kind)
    rows = cases_for(sample, draw)
    conditional = [{"length": {"max": 1000, "when": when}} for when in draw.sample(CONDITIONS, 3)]

    def suite_for(cases):
        return sample.suite(cases) | {"checks": [sample.check, *conditional]}

    expected = verdicts(suite_for([{"vars": row} for row in rows]))
    assert [expected[case][0][0] for case in ("00", "01")] == ["pass", "fail"]
    assert "error" not in {status for checks in expected.values() for status, _ in checks[1:]}
    for file, found in in_every_format(rows, suite_for).items():
        assert found == expected, file
    assert verdicts(suite_for(frames(rows)[1])) == expected


@pytest.mark.parametrize("kind", ["contains", "number", "json", "score", "latency"])
def test_a_list_of_samples_is_the_same_samples_in_every_format(project, kind):
    sample = SAMPLES[kind]
    answers = [sample.passing, sample.failing, sample.passing]
    rows = [sample.fields | {name: [answer[name] for answer in answers] for name in sample.passing}]

    def statuses(file):
        results = genevals.run(sample.suite({"file": file, "repeats": True})).results()
        return [result.status for result in sorted(results, key=lambda result: result.repeat)]

    for frame in frames(rows):
        for name, write in WRITERS.items():
            write(frame, name)
            assert statuses(name) == ["pass", "fail", "pass"], name


@pytest.mark.parametrize(
    ("check", "rows", "cause"),
    [
        ({"contains": "Paris"}, [{"output": ["Oslo", "Paris"]}], "is a list"),
        ({"number": 4}, [{"output": [5, 4]}], "is a list"),
        ("json", [{"output": ['{"a": 1}', "broken"]}], "is a list"),
        ("json", [{"output": ["a", "b"]}], "is a list"),
        ("json", [{"output": {"a": "b"}}], "as Python prints it"),
        ({"contains": "SUM"}, [{"output": "=SUM(A1:A2)"}], "never computed"),
        ({"contains": {"value": "N/A", "not": True}}, [{"output": "#N/A"}], "the error #N/A"),
        ({"contains": {"value": "damn", "not": True}}, [{"output": "x" * 40_000 + " damn"}], "cut off"),
    ],
)
@pytest.mark.filterwarnings("ignore:Cell contents too long")
def test_what_a_format_cannot_hold_is_a_named_error(project, check, rows, cause):
    found = in_every_format(rows, lambda cases: {"cases": cases, "checks": [check]})
    errors = [str(each) for each in found.values() if isinstance(each, InvalidInput)]
    results = [each for each in found.values() if not isinstance(each, InvalidInput)]
    assert errors
    assert all(cause in error and ":" in error for error in errors), errors
    assert all(result == results[0] for result in results)


def test_a_null_from_parquet_is_not_taken_for_an_expected_value(project):
    rows = [{"output": '{"a": 1}', "right": {"a": 1}}, {"output": '{"a": null, "b": 2}', "right": {"b": 2}}]
    pandas.DataFrame(rows).to_parquet("cases.parquet")
    done = project.run({"cases": "cases.parquet", "checks": [{"json": {"expected": "{{ right }}"}}]})
    assert all("null from Parquet" in result["checks"][0]["reason"] for result in done.results)


def test_a_list_that_numpy_shortened_is_an_error(project):
    banned = numpy.array([f"word{number}" for number in range(2000)])
    pandas.DataFrame({"output": ["word500"], "banned": [banned]}).to_csv("cases.csv")
    done = project.run({"cases": "cases.csv", "checks": [{"contains": {"any": "{{ banned }}", "not": True}}]})
    assert (done.exit_code, done.results[0]["status"]) == (3, "error")
