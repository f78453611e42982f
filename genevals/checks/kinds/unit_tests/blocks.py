"""Which parts of an answer are the program."""

from genevals.sandbox.confined.plan import DEFINITION
from genevals.text.fences import continued_block, fenced_blocks

LABELS = {
    "py": "python python3 py3",
    "js": "javascript node jsx mjs cjs",
    "mjs": "javascript node js",
    "cjs": "javascript node js",
    "ts": "typescript tsx",
    "rs": "rust",
    "rb": "ruby",
    "sh": "bash shell zsh",
    "cpp": "c++ cc cxx c",
    "cc": "c++ cpp cxx c",
    "cs": "csharp c#",
    "go": "golang",
    "kt": "kotlin",
    "pl": "perl",
    "ps1": "powershell pwsh",
}
_TEST_NAMES = ("test_", "Test", "setUp", "tearDown")


def python_blocks(text: str) -> list[str]:
    """The blocks up to the last that defines something. Usage examples after it and blocks of tests are left out."""
    if "```" in text and _ends_in_a_string(continued_block(text) or text.partition("```")[0]):
        return [text]  # Bare code, with a fence in one of its strings.
    blocks = _in_language(text, "py")
    blocks = [block for block in blocks if not _only_tests(block)] or blocks
    defining = [at for at, block in enumerate(blocks) if DEFINITION.search(block)]
    return blocks[: defining[-1] + 1] if defining else blocks


def other_blocks(text: str, suffix: str) -> list[str]:
    """The longest block: without a parser for the language, an example cannot be told from a second part."""
    return sorted(_in_language(text, suffix), key=len)[-1:]


def _in_language(text: str, suffix: str) -> list[str]:
    """The block that the prompt opened, else those labelled with the language, else unlabelled ones, else any.

    An answer without fences is all code.
    """
    if continued := continued_block(text):
        return [continued]
    blocks = fenced_blocks(text)
    labels = {suffix, *LABELS.get(suffix, "").split()}
    labelled = [block for block in blocks if block.language in labels]
    chosen = labelled or [block for block in blocks if not block.language] or blocks
    bodies = [block.body for block in chosen] or [text]
    return [body for body in bodies if body.strip()]


def _ends_in_a_string(code: str) -> bool:
    return any(code.count(quotes) % 2 for quotes in ('"""', "'''"))


def _only_tests(block: str) -> bool:
    """A solution may be named like a test, as `test_duplicate` is, but it returns a value and asserts nothing."""
    names = DEFINITION.findall(block)
    is_solution = "return " in block and "assert" not in block
    return bool(names) and not is_solution and all(name.startswith(_TEST_NAMES) for name in names)
