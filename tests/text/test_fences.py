import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from genevals.text.extract import Extractor, fenced_blocks, find_code, find_json

CODE = [
    "def add(a, b):\n    return a + b",
    "    return a + b",
    "return x",
    "import os\nprint(os.name)\n# Done",
    "SELECT name\nFROM users",
    "function add(a, b) {\n  return a + b;\n}",
    'def f():\n    """Use it so:\n\n    ```\n    f()\n    ```\n    """\n    return 1',
]
AFTERWORDS = [
    "",
    "\n",
    "\nThis adds the two numbers.",
    "\n\n### Explanation\n- `add(a, b)` returns the sum\n- It takes O(1) time\n",
    "\nhope this helps!",
    "\n这个函数返回 add(a, b) 的和。",
    "\nUse it like this:\n```python\nprint(add(1, 2))\n```\nDone.",
    "\nIt prints:\n```\n3\n```",
    "\nUse it like this:\n```python\nprint(add(1,",
]
FOREWORDS = [
    "",
    "Sure",
    "Here is add(a, b)",
    "here you go",
    "**Solution**",
    "## Code",
    "As\nx = 1\nso:",
    "如下",
]


@pytest.mark.parametrize(
    ("text", "blocks"),
    [
        ("```Python title=a\nx = 1\n```\nand\n~~~\ny\n~~~", [("python", "x = 1"), ("", "y")]),
        ("````md\n```py\nx\n```\n````", [("md", "```py\nx\n```")]),
        ("1. Run:\n   ```sh\n   a\n     b\n   ```", [("sh", "a\n  b")]),
        ('```py\nx = """\n    ```\n"""\n```', [("py", 'x = """\n    ```\n"""')]),
        ("```py\r\nx\r\n```\r\n", [("py", "x")]),
        ("```py\nnever closed", [("py", "never closed")]),
        ("Here it is: ```py\nx = 1\n```\nDone.", [("py", "x = 1")]),
        ("Here it is: ```\nx = 1\n```\nDone.", [("", "x = 1")]),
        ("```py\nx = 1```\nDone.", [("py", "x = 1")]),
        ("use ```x``` inline", []),
        ("use ```x```", []),
        ("x = 1\n```\nThen:\n```sh\nls\n```", [("", "x = 1"), ("sh", "ls")]),
        ("x = 1\n```\ny = 2\n```", [("", "y = 2")]),
        ("Here is the code:\n```", [("", "")]),
    ],
)
def test_fenced_blocks(text, blocks):
    assert fenced_blocks(text) == blocks


@pytest.mark.parametrize("afterword", AFTERWORDS)
def test_the_code_before_a_lone_closing_fence_is_the_answer(afterword):
    for code in CODE:
        assert Extractor("code")(f"{code}\n```{afterword}") == code
        assert find_code(f"{code}\n```{afterword}".replace("\n", "\r\n")) == code.replace("\n", "\r\n")
    assert find_code(f"x = f(1)```{afterword}") == "x = f(1)"


@pytest.mark.parametrize("foreword", FOREWORDS)
@pytest.mark.parametrize("ending", ["", "\n```", "\n```\nIt prints:\n```\n3"])
def test_a_fence_after_prose_opens_a_block(foreword, ending):
    for code in CODE:
        assert find_code(f"{foreword}\n```\n{code}{ending}") == code


@given(st.dictionaries(st.text(), st.lists(st.integers() | st.text()), min_size=1), st.sampled_from([None, 2]))
def test_json_before_a_lone_closing_fence_wins_over_what_follows(value, indent):
    source = json.dumps(value, indent=indent)
    other = json.dumps({"longer": source})
    assert find_json(f"{source}\n```\nOr you could write {other}.") == source
    assert find_json(f"{source}\n```\nThe schema:\n```json\n{other}\n```") == source


@pytest.mark.parametrize("piece", ["```\n", "    ```\n", "`", " ", "\n", "a ", "A", "#", ": ```"])
def test_a_long_run_of_one_piece_is_read_in_one_pass(piece):
    noise = piece * (200_000 // len(piece))
    assert find_code(f"x = 1\n```\nSo {noise}") is not None
    assert fenced_blocks(f"{noise}\nx\n```py\ny\n```")
