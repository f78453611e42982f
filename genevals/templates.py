"""Templates stand only in a suite and render once. What they insert is never rendered again."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from functools import cache
from operator import itemgetter
from typing import TYPE_CHECKING, Any

from genevals.errors import InstrumentError, describe, suggest
from genevals.values import as_text

if TYPE_CHECKING:
    from jinja2 import Environment

Scope = Mapping[str, Any]
Render = Callable[[Scope], Any]

_FIELD = re.compile(r"\{\{ *(?!(?i:true|false|none)\b)([^\W\d]\w*(?:\.[^\W\d]\w*)*) *\}\}")
_ONE_EXPRESSION = re.compile(r"\{\{-?((?:(?!\{\{|\}\}).)*?)-?\}\}", re.DOTALL)


def has_template(value: Any) -> bool:
    if isinstance(value, str):
        return "{{" in value or "{%" in value
    if isinstance(value, Mapping):
        return any(map(has_template, value.values()))
    return isinstance(value, list | tuple) and any(map(has_template, value))


class Template:
    """Text, or a list or mapping with text in it. Text that is exactly one `{{ expression }}` keeps its type."""

    def __init__(self, source: Any) -> None:
        """Raises ValueError for bad syntax."""
        self.source = source
        self.names: set[str] = set()
        """The top-level names that it reads."""
        self._render = self._compile(source)

    @classmethod
    def of_field(cls, name: str) -> Template:
        """Reads one field, even if its name is no identifier, like `Model answer`."""
        template = cls("")
        template.source, template.names, template._render = f"{{{{ {name} }}}}", {name}, itemgetter(name)
        return template

    def __call__(self, scope: Scope) -> Any:
        try:
            return self._render(scope)
        except Exception as error:
            if unknown := sorted(self.names - scope.keys()):
                reason = f"the case has no field `{unknown[0]}`{suggest(unknown[0], scope)}"
                raise InstrumentError(reason, "missing_field") from error
            raise InstrumentError(
                f"cannot render {as_text(self.source)[:80]}: {describe(error)}", "template"
            ) from error

    def __reduce__(self) -> tuple[type[Template], tuple[Any]]:
        return Template, (self.source,)

    def __repr__(self) -> str:
        return f"Template({self.source!r})"

    @property
    def required_names(self) -> set[str]:
        """The names that must exist; none, if the template provides for missing ones."""
        return set() if re.search(r"\b(default|defined|undefined)\b", as_text(self.source)) else self.names

    def _compile(self, source: Any) -> Render:
        if not has_template(source):
            return lambda _: source
        if isinstance(source, Mapping):
            values = {key: self._compile(value) for key, value in source.items()}
            return lambda scope: {key: render(scope) for key, render in values.items()}
        if not isinstance(source, str):
            items = [self._compile(item) for item in source]
            return lambda scope: [render(scope) for render in items]
        parts = _FIELD.split(source)
        if has_template(parts[::2]):
            return self._compile_jinja(source)
        return self._compile_fields(source, parts)

    def _compile_fields(self, source: str, parts: list[str]) -> Render:
        """Plain `{{ a.b }}` needs neither Jinja's import nor its sandbox, which cost more than most checks."""
        paths = [part.split(".") for part in parts[1::2]]
        self.names.update(path[0] for path in paths)
        whole = len(parts) == 3 and not (parts[0] + parts[2]).strip("\n")
        jinja = cache(lambda: self._compile_jinja(source))

        def render(scope: Scope) -> Any:
            values = []
            try:
                for path in paths:
                    value: Any = scope
                    for key in path:
                        value = value[key]
                    values.append(value)
            except (LookupError, TypeError):
                return jinja()(scope)  # An attribute, or a mistake that Jinja words better.
            if whole:
                return values[0]
            return parts[0] + "".join(as_text(value) + text for value, text in zip(values, parts[2::2], strict=True))

        return render

    def _compile_jinja(self, source: str) -> Render:
        from jinja2 import StrictUndefined, TemplateSyntaxError, meta

        environment = _environment()
        try:
            self.names |= meta.find_undeclared_variables(environment.parse(source))
            if not (whole := _ONE_EXPRESSION.fullmatch(source.strip("\n"))):
                return environment.from_string(source).render
            expression = environment.compile_expression(whole[1], undefined_to_none=False)
        except TemplateSyntaxError as error:
            raise ValueError(f"is not a valid template: {error.message}") from None

        def defined(value: Any) -> Any:
            if isinstance(value, StrictUndefined):
                value._fail_with_undefined_error()
            if isinstance(value, dict):
                return {key: defined(item) for key, item in value.items()}
            if isinstance(value, list | tuple) or hasattr(value, "__next__"):
                return [defined(item) for item in value]
            return value

        return lambda scope: defined(expression(scope))


@cache
def _environment() -> Environment:
    from jinja2 import StrictUndefined
    from jinja2.sandbox import ImmutableSandboxedEnvironment

    class FieldsFirst(ImmutableSandboxedEnvironment):
        def getattr(self, obj: Any, attribute: str) -> Any:
            """`order.items` is the field, not the method of dictionaries."""
            return obj[attribute] if isinstance(obj, Mapping) and attribute in obj else super().getattr(obj, attribute)

    environment = FieldsFirst(
        undefined=StrictUndefined,
        keep_trailing_newline=True,
        finalize=as_text,
        # `{#` is ordinary text in prompts and patterns.
        comment_start_string="\0{#",
    )
    environment.globals = {"range": environment.globals["range"]}
    return environment
