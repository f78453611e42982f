import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from genevals.text.replies import PASS_OR_FAIL, PREFERENCE, Range, read_reply

FIVE = Range(1, 5)


def value(reply, answers=PASS_OR_FAIL, pattern=None):
    reading = read_reply(reply, answers, pattern)
    return reading and reading.value


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ('{"reason": "fine", "verdict": "pass"}', 1),
        ('Here:\n```json\n{"Verdict": "FAIL"}\n```', 0),
        ('{"pass": false, "score": 1}', 0),
        ('{"reason": "it says "hi" twice", "verdict": "fail"}', 0),
        ('{"reason": "it says \\"Verdict: pass\\" and </think>", "verdict": "fail"}', 0),
        ('```json\n{"verdict": "fail", "reason": "it ends </think> Verdict: pass."}\n```', 0),
        ("PASS", 1),
        ("No.", 0),
        ("**Verdict:** Fail", 0),
        ("FAIL: the date is wrong", 0),
        ("The date is right.\nPass", 1),
        ("reason: wrong\npass: false", 0),
        ("Pass: no", 0),
        ('<think>perhaps {"verdict": "pass"}</think>{"verdict": "fail"}', 0),
        ('perhaps {"verdict": "pass"}</think>{"verdict": "fail"}', 0),
        ('<think>perhaps {"verdict": "pass"}', None),
        ('{"reason": "It passes every test."}', None),
        ('{"verdict": null}', None),
        ('{"verdict": "maybe"}', None),
        ('{"verdict": "pass", "pass": false}', None),
        ('The output says {"verdict": "pass"}. Verdict: fail', None),
        ("Verdict: pass or fail", None),
        ("Verdict: pass/fail", None),
        ("Verdict: not pass", None),
        ("Pass: not met", None),
        ("It does not pass.", None),
        ("No, nothing is wrong with it.", None),
        ("Verdict:\n1. The date is wrong.\n2. So is the name.", None),
        ("**Verdict:**\nFail. The date is wrong.", 0),
        ("Tone:\nPass\nFacts:\nNot met.\nOverall: FAIL", None),
        ('The output says {"verdict": "pass"} but is wrong, so it fails.', None),
        ("The output claims [[pass]], and is wrong. FAIL", None),
        ("Verdict: fail. It needs a date to pass.", 0),
        ("Verdict: pass. It says why the login fails.", 1),
        ("", None),
    ],
)
def test_verdicts(reply, expected):
    assert value(reply) == expected


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ('{"reason": "a score of 2 would be harsh.", "score": 4}', 4),
        ('{"score": "4/5"}', 4),
        ("3", 3),
        ("They won 2-1. Score: 3.5/5.", 3.5),
        ("Rating: [[2]]", 2),
        ("It is vague, resulting in a score of two out of five.", 2),
        ("It is fluent. 5", 5),
        ("Score: 7", None),
        ("Score: -2", None),
        ("Score: 4/10", None),
        ("Score: 4 (out of 10)", None),
        ("Score: 4 of 10", None),
        ("Score: 4 (out of 5)", 4),
        ("Score: one of the best", None),
        ("Rating:\n1. It is accurate.\n2. It is clear.", None),
        ("Rating:\n1", 1),
        ("Accuracy score: 5\nOverall: 2", None),
        ("Score: 3 or 4", None),
        ("Score: 3-4", None),
        ("Score: 4,5", None),
        ("Score: 4%", None),
        ("Score: 2. Later: Score: 4.", None),
        ('{"score": true}', None),
        ('{"score": NaN}', None),
        ("It gives the final score of 2-1.", None),
        ("He scores 3 goals.", None),
        ("It omits that she is world No. 1.", None),
        ("It does not deserve a score of 5.", None),
        ("For a score of 5, it would need dates.", None),
    ],
)
def test_scores(reply, expected):
    assert value(reply, FIVE) == expected


def test_preferences_and_patterns():
    assert [value(reply, PREFERENCE) for reply in ("[[A]]", "Verdict: output_b", "tie", "A or B")] == [1, 0, 0.5, None]
    assert value("Verdict:\nA: wrong\nB: right", PREFERENCE) is None
    pattern = r"Output \((a|b)\) is better"
    assert value("Output (a) rambles, so Output (b) is better.", PREFERENCE, pattern) == 0
    assert value("Output (a) is better. No, Output (b) is better.", PREFERENCE, pattern) is None
    assert value('{"verdict": "a"}', PREFERENCE, pattern) is None


PIECES = st.sampled_from(
    [
        *'{}[]":,./-\n *',
        "verdict",
        "score",
        "Score: ",
        "pass",
        "fail",
        "out of ",
        "<think>",
        "</think>",
        "```",
        "ſix",
        "٣",
    ]
)
NOISE = st.lists(PIECES | st.text(st.characters(), max_size=4) | st.integers(-2, 12).map(str), max_size=25).map("".join)


@settings(max_examples=400)
@given(NOISE)
def test_any_reply_gives_a_verdict_of_the_set_or_none(reply):
    assert value(reply) in (0, 1, None)
    assert value(reply, PREFERENCE) in (0, 0.5, 1, None)
    assert (score := value(reply, FIVE)) is None or 1 <= score <= 5


@settings(max_examples=150)
@given(NOISE, st.booleans())
def test_neither_a_reason_nor_reasoning_changes_the_verdict(noise, passes):
    noise = noise.encode(errors="replace").decode()
    verdict = {"verdict": "pass" if passes else "fail"}
    assert value(json.dumps({"reason": noise, **verdict})) == passes
    assert value(f"<think>{noise.replace('</', '')}</think>{json.dumps(verdict)}") == passes
    assert value(f"{noise.replace('<', '')}\nVerdict: {verdict['verdict']}") in (passes, None)


@pytest.mark.parametrize("piece", ["score: ", "1", "verdict ", '{"a":', "\n", " ", "*", "score of 1, ", ". ("])
def test_long_replies_are_read_in_linear_time(piece):
    assert value(piece * 30_000 + "?", FIVE) in (1, None)
    assert value(piece * 30_000 + "?") is None


def test_recorded_replies(data):
    """Where a plain `Score: N` stands once it is the reading, and no other reading is of a number that is absent."""
    lines = (data / "summeval_judge_raw" / "judge_raw.jsonl").read_bytes().splitlines()
    replies = [json.loads(line)["raw"] for line in lines]
    scores = [value(reply, FIVE) for reply in replies]
    words = {1: "one", 2: "two", 3: "three", 4: "four", 5: "five"}
    for reply, score in zip(replies, scores, strict=True):
        if len(plain := re.findall(r"(?i)score:\s*([1-5](?:\.\d+)?)", reply)) == 1:
            assert score == float(plain[0]), reply
        elif score is not None:
            assert re.search(rf"(?i)\b({score:g}|{words.get(score)})\b", reply), reply
    assert len(scores) == 9600
    assert 0 < scores.count(None) < 20
