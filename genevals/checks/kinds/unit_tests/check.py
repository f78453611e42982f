"""The `unit_tests` check: its options, and the job that it makes of an output."""

from __future__ import annotations

import shlex
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, PrivateAttr, ValidationInfo, model_validator

from genevals.checks.base import Check, Context, Traits
from genevals.checks.kinds.unit_tests import languages
from genevals.checks.kinds.unit_tests.blocks import other_blocks, python_blocks
from genevals.checks.kinds.unit_tests.verdicts import verdict_of
from genevals.config.options import Filled, Number, Origin, PerCase, Text, TextOrFile, Texts
from genevals.model.values import as_list, as_text, excerpt, is_blank
from genevals.model.verdict import Verdict
from genevals.sandbox import MB, Limits, Mechanism, Sandbox, SandboxJob, python_job

NO_CODE = Verdict.failed("the output holds no code", "no_code", score=0.0)


def _inside(name: str) -> str:
    path = PureWindowsPath(name)  # Reads both kinds of slash.
    if path.anchor or ".." in path.parts or not path.parts or "\0" in name:
        raise ValueError(f"needs a file name inside the sandbox's folder, and got {excerpt(name)}")
    return name


def _command(line: str) -> str:
    if operators := {"&&", "||", "|", ";", ">", "<", "2>&1"}.intersection(shlex.split(line)):
        raise ValueError(f"has `{min(operators)}`, but runs without a shell; give a list of commands")
    return line


def _existing(value: Any, info: ValidationInfo) -> list[Path]:
    paths = [(Origin.of(info).folder / Path(as_text(name)).expanduser()).resolve() for name in as_list(value)]
    if missing := [path for path in paths if not path.exists()]:
        raise ValueError(f"names {missing[0]}, which does not exist")
    return paths


FileName = Annotated[Filled, AfterValidator(_inside)]
Commands = Annotated[Texts, AfterValidator(lambda lines: tuple(map(_command, lines)))]
Paths = Annotated[tuple[Path, ...], BeforeValidator(_existing, json_schema_input_type=str | list[str])]
OptionalSource = Annotated[TextOrFile | None, BeforeValidator(lambda value: None if is_blank(value) else value)]


class UnitTests(Check):
    """Runs your tests on the output's code, in a sandbox. The score is the share of tests passed."""

    tests: PerCase[TextOrFile] = Field(
        description="Plain asserts or a pytest file; with `command`, source in any language."
    )
    setup: PerCase[OptionalSource] = Field(
        None, description="Put before the code. An output may be just the body of its last function."
    )
    timeout: PerCase[Annotated[Number, Field(gt=0, le=3600)]] = Field(
        10, description="Seconds for the code and all its tests. Waiting for a free core does not count."
    )
    memory: PerCase[Annotated[Number, Field(ge=64, le=1 << 20)]] = Field(
        1024, description="Megabytes for all its processes."
    )
    sandbox: Mechanism = Field(
        "auto", description="`auto` takes bubblewrap, else Landlock. `none` runs the code unconfined."
    )
    processes: PerCase[Annotated[int, Field(ge=1, le=4096)]] = Field(
        128, description="Processes and threads at one time."
    )
    files: PerCase[dict[FileName, TextOrFile | Text]] = Field(
        default_factory=dict, description="More files for the tests, by name."
    )
    readable: Paths = Field(
        (), description="More folders that the code may read and import from, such as a compiler's."
    )
    command: Commands | None = Field(
        None, description="Runs tests in another language: one command, or several in turn, without a shell."
    )
    code_file: PerCase[FileName | None] = Field(None, description="With `command`: where the code is written.")
    tests_file: PerCase[FileName | None] = Field(
        None, description="With `command`: where the tests are written. By default they follow the code in its file."
    )

    _suite_folder: Path | None = PrivateAttr(None)

    @model_validator(mode="after")
    def _complete(self, info: ValidationInfo) -> Self:
        if self.command and not self.code_file:
            raise ValueError("needs `code_file` with `command`, such as `code_file: solution.js`")
        if not self.command and (self.code_file or self.tests_file):
            raise ValueError("takes `code_file` and `tests_file` only with `command`")
        if isinstance(info.context, Origin):
            self._suite_folder = info.context.folder
        return self

    def traits(self) -> Traits:
        return Traits(expects="code", scored="always", default_min=1.0)

    async def check(self, text: str, context: Context) -> Verdict:
        limits = Limits(self.timeout, int(self.memory * MB), self.processes)
        if self.command and self.code_file:
            return await self._run_commands(text, self.command, self.code_file, limits, context)
        blocks = python_blocks(text)
        # The job comes first, since broken tests are an error whatever the output is.
        job = python_job(blocks, self.tests, self.setup or "", self.files)
        if not blocks:
            return NO_CODE
        return verdict_of(await self._sandbox(context).run(job, limits), limits)

    async def _run_commands(
        self, text: str, commands: tuple[str, ...], code_file: str, limits: Limits, context: Context
    ) -> Verdict:
        marks = languages.Marks(self.tests)
        suffix = PurePosixPath(code_file).suffix[1:]
        blocks = other_blocks(text, suffix)
        if not blocks:
            return NO_CODE
        if reason := languages.why_untestable(blocks[0], self.tests, suffix):
            return Verdict.failed(reason, "assertion", score=0.0)
        code = "\n".join(filter(None, [self.setup, *blocks])) + "\n" + languages.epilogue(self.tests, suffix)
        files = {**self.files, code_file: code}
        if not self.tests_file or self.tests_file == code_file:
            files[code_file] += marks.source
        else:
            files[self.tests_file] = marks.source
        job = SandboxJob("commands", {"commands": [languages.with_assertions(shlex.split(c)) for c in commands]}, files)
        outcome = marks.read(await self._sandbox(context).run(job, limits))
        return verdict_of(languages.with_soft_failures(outcome, self.tests), limits)

    def _sandbox(self, context: Context) -> Sandbox:
        settings = (self.sandbox, self.readable, (self._suite_folder or Path(),))
        return context.shared((Sandbox, settings), lambda: Sandbox(*settings))
