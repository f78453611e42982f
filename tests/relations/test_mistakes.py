"""A mistake in a relation stops the load, with its line."""

import pytest

SUITE = """\
prompt: "{{ text }}"
targets: {app: {python: "app.py:answer"}}
cases: [{vars: {text: hello there}}]
relations:
"""


@pytest.fixture
def load(project):
    project.write("app.py", "def answer(prompt): return 'ok'\ndef two(a, b): ...")
    return lambda relations, suite=SUITE: project.run(suite + relations)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("transform: typo", "unknown transform `typo`; did you mean `typos`?"),
        ("transform: typos, expect: sam", "did you mean `same`?"),
        ("transform: typos, varaints: 2", "did you mean `variants`?"),
        ("transform: typos, rat: 0.1", "did you mean `rate`?"),
        ("transform: {typos: {rat: 0.1}}", "did you mean `rate`?"),
        ("transform: {typos: 0.1}, rate: 0.2", "`rate` is given twice"),
        ("transform: typos, rate: 5", "`rate`"),
        ("transform: typos, variants: 0", "`variants`"),
        ("transform: {uppercase: 3}", "takes no options"),
        ("transform: [typos]", "`transform` needs a name"),
        ("transform: append", "needs `text`"),
        ("transform: {append: ''}", "`text` is empty"),
        ("transform: replace, mapping: []", "`old text: new text`"),
        ("transform: {variant: txt}", "no case has the field `txt`"),
        ("transform: {python: 'app.py:two'}", "must take the value"),
        ("transform: paraphrase", "needs a judge"),
        ("transform: typos, expect: scales", "needs `factor`"),
        ("transform: typos, expect: mapping", "needs `mapping`"),
        ("transform: typos, expect: rouge", "add `min` or `max`"),
        ("transform: typos, min: 0.5", "gives no score"),
        ("transform: typos, expect: {contains: '{{ orignal }}'}", "no case has the field `orignal`"),
        ("transform: typos, expect: {contains: a, gate: false}", "belongs to the relation"),
        ("transform: typos, compare: scores", "reads `response`"),
        ("transform: typos, gold: true", "rates recorded outputs"),
        ("transform: typos, gate: {violation_rate: 0.1}", "violation_rate: {max: 0.1}"),
        ("transform: typos, gate: {accuracy: 0.9}", "no metric `accuracy`"),
        ("transform: typos, gate: {pass@2: 0.9}", "no `pass@2`"),
        ("expect: same", "needs a `transform`"),
    ],
)
def test_mistake(load, keys, message):
    done = load(f"  - {{field: text, {keys}}}\n")
    assert done.exit_code == 2
    assert "suite.yaml:5" in done.output
    assert message in " ".join(done.output.split())


def test_every_mistake_has_its_own_line(load):
    done = load(
        "  - transform: typos\n    field: text\n    rate: many\n    expect:\n      same:\n        tolerence: 1\n"
    )
    assert "suite.yaml:7: `rate`" in done.output
    assert "suite.yaml:10: unknown key `tolerence`" in done.output


def test_the_field_must_be_given_and_exist(load):
    assert "needs `field`" in load("  - {transform: typos}\n").output
    assert "did you mean `text`?" in load("  - {transform: typos, field: txt}\n").output


def test_a_recorded_target_is_refused(load):
    done = load("  - {transform: typos, field: text}\n", "cases: [{vars: {text: hello, output: ok}}]\nrelations:\n")
    assert done.exit_code == 2
    assert "a recorded one cannot answer a new input" in " ".join(done.output.split())


def test_an_empty_list_checks_nothing(load):
    assert load("  []\n").exit_code == 2


def test_names_are_distinct(load):
    relation = "  - {transform: typos, field: text%s}\n"
    done = load(relation % "" * 2 + relation % ", name: typos_2")
    assert list(done.summary["targets"]["app"]["checks"]) == ["typos", "typos_3", "typos_2"]
    assert load(relation % ", name: twin" * 2).exit_code == 2
