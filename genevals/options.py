"""The base of everything that a suite configures: a frozen model whose fields are its YAML options."""

from __future__ import annotations

import numbers
import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from math import isnan
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    PlainValidator,
    ValidationError,
    ValidationInfo,
    ValidatorFunctionWrapHandler,
    field_validator,
)
from pydantic_core import ErrorDetails

from genevals.errors import InstrumentError, InvalidInput
from genevals.files import load_object, read_text
from genevals.templates import Scope, Template, has_template
from genevals.values import as_data, as_list, as_number, as_text, as_truth, excerpt, plain


@dataclass(frozen=True)
class Origin:
    """The validation context of options that stand in a suite. Values from a case have none: data is never code."""

    folder: Path
    files: set[Path]
    """Collects the files that the suite depends on."""

    @staticmethod
    def of(info: ValidationInfo) -> Origin:
        if not isinstance(info.context, Origin):
            raise ValueError("cannot name a file or a function through a template")
        return info.context

    def path(self, name: str) -> Path:
        self.files.add(path := self.folder / name)
        return path


class Options(BaseModel):
    """An option may be a template, unless it is `fixed`. It then holds a `Template` until `bind` renders it."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    fixed: ClassVar[frozenset[str]] = frozenset()
    """Options that must be the same for every case."""
    verbatim: ClassVar[frozenset[str]] = frozenset()
    """Options that are validated as written, because their type deals with templates itself."""

    @field_validator("*", mode="wrap")
    @classmethod
    def _hold_template(cls, value: Any, handler: ValidatorFunctionWrapHandler, info: ValidationInfo) -> Any:
        if info.context is None or info.field_name in cls.verbatim or not has_template(value):
            try:
                return handler(value)
            except InvalidInput as error:
                if any(problem.place and problem.place.line for problem in error.problems):
                    raise
                raise ValueError(f"names {error}") from None  # The line to show is the one that names the file.
        if info.field_name in cls.fixed:
            raise ValueError("must be the same for every case, so it cannot be a template")
        return Template(value)

    @cached_property
    def templates(self) -> dict[str, Template]:
        fields = type(self).model_fields.keys() - self.verbatim
        return {name: value for name, value in vars(self).items() if name in fields and isinstance(value, Template)}

    def field_names(self) -> set[str]:
        """The names that its templates need."""
        return {name for template in self.templates.values() for name in template.required_names}

    def bind(self, scope: Scope) -> Self:
        """These options for one case, rendered and validated. Raises InstrumentError."""
        if not self.templates:
            return self
        bound = self.__copy__()
        for name, template in self.templates.items():
            try:
                self.__pydantic_validator__.validate_assignment(bound, name, template(scope))
            except ValidationError as error:
                key = type(self).model_fields[name].alias or name
                raise InstrumentError(f"`{key}` {explain(error.errors()[0])}", "bad_option") from None
        vars(bound)["templates"] = {}
        return bound


def explain(error: ErrorDetails) -> str:
    """A validation error as the rest of a sentence that starts with the option's name."""
    if error["type"] in ("value_error", "assertion_error"):
        return str(error["ctx"]["error"])
    if error["type"] in ("model_type", "dict_type", "model_attributes_type"):
        return f"needs a mapping of `key: value`, and got {excerpt(error['input'])}"
    return f"{error['msg'].partition(' ')[2] or error['msg']}, and got {excerpt(error['input'])}"


def _text(value: Any) -> str:
    if isinstance(value, str):
        return value
    if value is None or (isinstance(value, float) and isnan(value)):
        raise ValueError("is null, or has no value")
    if not isinstance(value, numbers.Number | date | Mapping | list | tuple):
        raise ValueError(f"needs text, and got a {type(value).__name__}")
    return as_text(value)


def _filled(value: Any) -> str:
    if not (text := _text(value)).strip():
        raise ValueError("is empty")
    return text


def _several(value: Any) -> list[Any]:
    if not (items := as_list(value)):
        raise ValueError("is an empty list")
    return items


def _text_or_file(value: Any, info: ValidationInfo) -> str:
    if isinstance(value, Mapping) and set(value) == {"file"}:
        return _filled(read_text(Origin.of(info).path(as_text(value["file"]))))
    if isinstance(info.context, Origin):
        refuse_file_name(value, info.context.folder)
    return _filled(value)


def refuse_file_name(text: Any, folder: Path) -> None:
    if isinstance(text, str) and re.fullmatch(r"[\w./-]{1,200}\.\w+", text) and (folder / text).is_file():
        raise ValueError(f"would be the text `{text}` itself; for that file's content, write `{{file: {text}}}`")


@dataclass(frozen=True)
class PythonRef:
    """A function or class of the user's, and the `file.py:name` that it came from."""

    reference: str
    value: Any

    @classmethod
    def load(cls, value: Any, info: ValidationInfo) -> PythonRef:
        if callable(value):
            return cls(f"{value.__module__}:{getattr(value, '__qualname__', type(value).__name__)}", value)
        origin, reference = Origin.of(info), as_text(value)
        found = load_object(reference, origin.folder)
        if not callable(found):
            raise ValueError(f"names `{reference}`, which is not a function or a class")
        if (source := reference.rpartition(":")[0]).endswith(".py"):
            origin.path(source)
        return cls(reference, found)


Text = Annotated[str, BeforeValidator(_text)]
"""Text as it was typed: `1.10` is not `1.1`."""
Filled = Annotated[str, BeforeValidator(_filled)]
"""Text that is not blank."""
Texts = Annotated[tuple[Filled, ...], BeforeValidator(_several, json_schema_input_type=str | list[str])]
"""One text or several, none of them blank."""
Number = Annotated[float, BeforeValidator(as_number)]
Truth = Annotated[bool, BeforeValidator(as_truth)]
Data = Annotated[Any, BeforeValidator(lambda value: plain(as_data(value)))]
"""JSON data, which a text cell may hold."""
TextOrFile = Annotated[str, BeforeValidator(_text_or_file, json_schema_input_type=str | dict[str, str])]
"""Text in place, or `{file: path}`. The file is not a template."""
Function = Annotated[PythonRef, PlainValidator(PythonRef.load, json_schema_input_type=str)]
