import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from genevals.config.files import read_yaml
from genevals.model.errors import InvalidInput
from genevals.model.values import as_text, plain


@pytest.fixture
def read(tmp_path):
    def read(text):
        (path := tmp_path / "a.yaml").write_text(text, encoding="utf-8")
        return read_yaml(path)

    return read


def test_follows_yaml_1_2(read):
    assert read("[no, yes, on, 12:30, 2027-01-02, 1_000, 0o17, 0x1f, 1e3, true, ~, '7']") == [
        *("no", "yes", "on", "12:30", "2027-01-02", "1_000", 15, 31, 1000.0, True, None, "7"),
    ]


@pytest.mark.parametrize(("typed", "value"), [("1.10", 1.1), ("007", 7), ("+3", 3), ("True", True), ("1e3", 1000.0)])
def test_a_scalar_keeps_its_spelling_and_its_value(read, typed, value):
    scalar = read(f"a: {typed}")["a"]
    assert as_text(scalar) == typed
    assert plain(scalar) == value
    assert type(plain(scalar)) is type(value)


json_data = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=15,
)


@given(json_data)
def test_reads_what_pyyaml_writes(tmp_path_factory, data):
    path = tmp_path_factory.getbasetemp() / "dumped.yaml"
    # PyYAML writes YAML 1.1, in which a bare 1e3 is text; quoting all text makes both versions agree.
    dumper = type("Quoting", (yaml.SafeDumper,), {})
    dumper.add_representer(str, lambda self, text: self.represent_scalar("tag:yaml.org,2002:str", text, style='"'))
    path.write_text(yaml.dump([data], Dumper=dumper))
    assert plain(read_yaml(path)) == [data]


def test_merges_anchors(read):
    assert read("a: &base {x: 1, y: 2}\nb: {<<: *base, y: 3}")["b"] == {"x": 1, "y": 3}


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 30))
DEEP_BY_ALIAS = "a0: &a0 [x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}]\n" for n in range(1, 300))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a: 1\nb: 2\na: 3", r"a.yaml:3: `a` is given twice; it was first on line 1"),
        ("a:\n\t- b", r"a.yaml:2: .*not tabs"),
        ("a: 1\nb: {{ x }}", r"a.yaml:2: .*put a template in quotes"),
        ("a: &a [*a]", r"a.yaml:1: `\*a` names no earlier anchor"),
        ("a: !!python/object/apply:os.getcwd []", r"a.yaml:1: has the YAML tag"),
        ("a: 1\n---\nb: 2", r"a.yaml:2: starts a second YAML document"),
        ("a: 1\nb: \x00", r"a.yaml:2: is not valid YAML"),
        pytest.param(BOMB, r"a.yaml:\d+: aliases expand to more than 20 MB", id="alias bomb"),
        pytest.param("[" * 200, r"a.yaml:1: is nested more than 100 levels", id="deep"),
        pytest.param("[" * 100_000, r"a.yaml:1: .*nest", id="very deep"),
        pytest.param(DEEP_BY_ALIAS, r"is nested more than 100 levels", id="deep by alias"),
    ],
)
def test_names_the_line_and_the_cause(read, text, message):
    with pytest.raises(InvalidInput, match=message):
        read(text)
