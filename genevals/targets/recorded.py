"""Outputs that the cases already hold."""

from __future__ import annotations

from typing import ClassVar

from pydantic import Field

from genevals.options import Data, Text
from genevals.output import Output
from genevals.targets.base import Request, Resources, Target


class Recorded(Target):
    """An output that was recorded earlier, in a field of the case."""

    live: ClassVar[bool] = False
    needs_prompt: ClassVar[bool] = False

    recorded: Text = Field(description="The output, such as `{{ answer }}`.")
    sources: Data = Field(None, description="What the system retrieved.")

    async def generate(self, request: Request, resources: Resources) -> Output:
        bound = self.bind(request.case.vars)
        return Output(bound.recorded, sources=bound.sources)
