import itertools
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rapidfuzz.distance import LCSseq
from scipy.optimize import linear_sum_assignment

from genevals.checks.kinds.tool_calls import ExpectedCall, _in_any_order, _in_order
from tests.servers import Raw


def call(name, **arguments):
    return {"name": name, "arguments": arguments}


OSLO, ROME = call("weather", city="Oslo"), call("weather", city="Rome")
SCHEMA = {"name": "weather", "schema": {"required": ["city"], "properties": {"city": {"type": "string"}}}}


def run(project, expected, calls, **options):
    project.write("cases.jsonl", [{"output": "Done.", "expected": expected, "calls": calls}])
    return project.run(
        {
            "cases": "cases.jsonl",
            "targets": {"agent": {"recorded": "{{ output }}", "tool_calls": "{{ calls }}"}},
            "checks": [{"tool_calls": {"expected": "{{ expected }}", **options}}],
        }
    )


def test_a_call_expected_twice_and_made_twice_scores_one(project):
    done = run(project, [OSLO, OSLO], [OSLO, OSLO])
    assert (done.exit_code, done.results[0]["checks"][0]["score"]) == (0, 1)


def test_one_city_twice_is_not_two_cities(project):
    done = run(project, [OSLO, ROME], [OSLO, OSLO])
    metrics = done.check("tool_calls")["metrics"]
    assert (done.exit_code, metrics["precision"]["value"], metrics["recall"]["value"]) == (1, 0.5, 0.5)
    assert done.results[0]["checks"][0]["details"] == {
        "missing": ['weather({"city": "Rome"})'],
        "extra": ['weather({"city": "Oslo"})'],
    }


@pytest.mark.parametrize(
    ("expected", "calls", "options", "score", "reason"),
    [
        ([OSLO, ROME], [ROME, OSLO], {}, 1, None),
        ([OSLO, ROME], [ROME, OSLO], {"order": True}, 0.5, "out of order"),
        (["weather", OSLO], [OSLO, ROME], {}, 1, None),
        ("weather", [OSLO], {}, 1, None),
        (json.dumps([OSLO]), [{"function": {"name": "weather", "arguments": '{"city": "Oslo"}'}}], {}, 1, None),
        ([{"type": "tool_use", "id": "a", "name": "weather", "input": {"city": "Oslo"}}], [ROME], {}, 0, '"Oslo"'),
        ([OSLO], [call("weather", city="Oslo", days=2)], {}, 0, "$.days was not expected"),
        ([OSLO], [call("weather", city="Oslo", days=2)], {"arguments": "subset"}, 1, None),
        ([call("f", a={"b": [1]})], [call("f", a={"b": [1.0], "c": 2})], {"arguments": "subset"}, 1, None),
        ([call("f", a=[1])], [call("f", a=[1, 2])], {"arguments": "subset"}, 0, "at $.a expected [1]"),
        ([call("f", a=None)], [call("f")], {"arguments": "subset"}, 0, "$.a is missing"),
        ([call("f", a=1)], [call("f", a=True)], {}, 0, "expected 1, found true"),
        ([call("f", a=1)], [call("f", a="1")], {}, 0, 'expected 1, found "1"'),
        ([call("f")], [call("f", a=1)], {}, 0, "not expected"),
        ([OSLO], [ROME], {"arguments": "ignore"}, 1, None),
        (["weather"], [{"name": "weather", "arguments": '{"city": '}], {}, 0, "not a JSON object"),
        ([SCHEMA], [ROME], {}, 1, None),
        ([SCHEMA], [call("weather", city=7)], {}, 0, "at $.city"),
        ([OSLO], [], {}, 0, "found no such call"),
        ([], [], {}, 1, None),
        ([], [OSLO], {}, 0, "did not expect weather"),
        ([OSLO], [ROME, OSLO], {"ignore_extra": True}, 1, None),
        ([OSLO, ROME], [OSLO, call("f"), ROME], {"ignore_extra": True, "order": True}, 1, None),
    ],
)
def test_matching(project, expected, calls, options, score, reason):
    verdict = run(project, expected, calls, **options).results[0]["checks"][0]
    assert (verdict["status"], verdict["score"]) == ("pass" if score == 1 else "fail", score)
    assert reason is None or reason in verdict["reason"]


@pytest.mark.parametrize(
    ("expected", "options"),
    [("", {}), (None, {}), ('[{"name": ', {}), ([{"name": "f", "argumnets": {}}], {}), ([], {"ignore_extra": True})],
)
def test_an_expectation_that_says_nothing_is_an_error(project, expected, options):
    assert run(project, expected, [], **options).exit_code == 3


def test_a_bad_schema_in_the_suite_stops_the_load(project):
    check = {"tool_calls": [{"name": "f", "schema": {"type": "text"}}]}
    done = project.run({"cases": [{"vars": {"output": "x"}}], "checks": [check]})
    assert done.exit_code == 2
    assert "invalid schema" in done.output


def test_calls_may_come_from_a_field(project):
    check = {"tool_calls": {"expected": [call("f", version=1.1)], "calls": "{{ made }}"}}
    assert project.verdict(check, "", made='[{"name": "f", "arguments": {"version": 1.10}}]')["status"] == "pass"


@given(st.lists(st.lists(st.booleans(), min_size=6, max_size=6), min_size=1, max_size=7))
def test_unordered_matching_is_as_large_as_scipys(table):
    pairs = _in_any_order([[at for at, fits in enumerate(row) if fits] for row in table])
    best = sum(table[row][column] for row, column in zip(*linear_sum_assignment(table, maximize=True), strict=True))
    assert len(set(pairs.values())) == len(pairs) == best
    assert all(table[wanted][made] for made, wanted in pairs.items())


@given(st.text("abc", max_size=10), st.text("abc", max_size=10))
def test_ordered_matching_is_a_longest_common_subsequence(expected, made):
    pairs = _in_order([[at for at, name in enumerate(made) if name == wanted] for wanted in expected])
    assert len(pairs) == LCSseq.similarity(expected, made)
    assert all(a < c and b < d for (a, b), (c, d) in itertools.pairwise(pairs.items()))


@pytest.mark.parametrize("schema", [{"city": "string"}, {"type": "object", "requierd": ["city"]}])
def test_a_schema_that_would_accept_any_arguments_is_refused(schema):
    with pytest.raises(ValueError, match="keyword"):
        ExpectedCall.read({"name": "weather", "schema": schema})


BANNED = ["delete_user", call("refund", order=7)]


@pytest.mark.parametrize("check", [{"forbidden": BANNED}, {"expected": BANNED, "not": True}])
@pytest.mark.parametrize(
    ("calls", "status"),
    [
        ([call("delete_user", id=1)], "fail"),
        ([OSLO, call("refund", order=7, note="x")], "fail"),
        ([call("refund", order="7")], "fail"),
        ([{"name": "refund", "arguments": '{"order": 7'}], "fail"),
        *(([{"name": "refund", key: {"order": 7}}], "fail") for key in ("parameters", "input_parameters", "kwargs")),
        ([{"functionCall": {"name": "refund", "args": {"order": 7}}}], "fail"),
        ([{"name": "refund", "payload": {"order": 7}}], "error"),
        ([{"name": "refund", "order": 7}], "error"),
        ("lookup, delete_user", "error"),
        ("delete_user(id=7)", "error"),
        ([call("functions.deleteUser")], "fail"),
        ([call("refund", order=8), OSLO], "pass"),
        ([], "pass"),
    ],
)
def test_each_forbidden_call_is_forbidden_in_any_form(project, check, calls, status):
    assert project.verdict({"tool_calls": {"calls": "{{ made }}", **check}}, "Done.", made=calls)["status"] == status


def test_the_first_way_to_forbid_tools_covers_each(project):
    options = {"arguments": "ignore", "ignore_extra": True, "not": True}
    assert run(project, ["delete_user", "drop_table"], [call("drop_table")], **options).exit_code == 1


def test_a_path_that_misses_the_calls_of_a_reply_is_an_error(project, endpoint):
    endpoint.script(Raw({"text": "Done.", "toolCalls": [call("delete_user")]}))
    target = {"http": endpoint.url, "answer": "text", "tool_calls": "tool_calls"}
    suite = {"targets": {"app": target}, "cases": [{}], "checks": [{"tool_calls": {"forbidden": "delete_user"}}]}
    assert project.run(suite).exit_code == 3
