"""Texts as vectors, by a sentence embedding model."""

from __future__ import annotations

import json
import math
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

from genevals.targets.calls.failures import Fatal
from genevals.targets.local.scoring import Scorer

_LONGEST_INPUT = 256
_MARGIN = 8


class Embedding(Scorer[str, list[float]]):
    """A unit vector for each text. A long text is the mean of its parts, weighted by their length."""

    auto_class: ClassVar = "AutoModel"
    version: ClassVar = 1
    result_type: ClassVar = list[float]

    def compute(self, items: Sequence[str]) -> list[list[float]]:
        limit = min(self.local.tokenizer.model_max_length, _LONGEST_INPUT)
        parts = [list(self.windows(text, limit - _MARGIN)) for text in items]
        vectors = iter(self.forward([(text,) for own in parts for text, _ in own], limit, self._pool))
        results = []
        for own in parts:
            weighted = [[value * max(size, 1) for value in next(vectors)] for _, size in own]
            total = list(map(sum, zip(*weighted, strict=True)))
            length = math.hypot(*total)
            results.append([value / length for value in total])
        return results

    def _pool(self, output: Any, mask: Any) -> Any:
        states = output.last_hidden_state
        pooled = states[:, 0] if self._pools_first_token else (states * mask[..., None]).sum(1)
        return pooled / pooled.norm(dim=-1, keepdim=True)

    @cached_property
    def _pools_first_token(self) -> bool:
        """As the model's sentence-transformers settings say. Without them, tokens are averaged."""
        from transformers.utils import cached_file

        path = cached_file(
            self.name,
            "1_Pooling/config.json",
            local_files_only=self.offline,
            _raise_exceptions_for_missing_entries=False,
        )
        settings = json.loads(Path(path).read_bytes()) if path else {}
        modes = {
            key.removeprefix("pooling_mode_") if on is True else on
            for key, on in settings.items()
            if on and "mode" in key
        }
        if not modes <= {"cls", "cls_token"} and not modes <= {"mean", "mean_tokens"}:
            raise Fatal(f"{self.name} needs pooling by {', '.join(sorted(modes))}, not by mean or CLS", "unknown_model")
        return bool(modes & {"cls", "cls_token"})
