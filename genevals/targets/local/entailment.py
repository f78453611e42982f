"""Whether passages entail a claim, by a natural language inference model."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import ClassVar

from genevals.targets.calls.failures import Fatal
from genevals.targets.local.loading import LocalModel
from genevals.targets.local.scoring import Scorer

_LONGEST_INPUT = 512
_MARGIN = 16
"""Tokens for separators, and because a part cut from a text may take a few more than it did in place."""


class Entailment(Scorer[tuple[str, tuple[str, ...]], float]):
    """Scores (claim, passages) with the probability of entailment by the best window of the passages.

    A claim too long for the model is as good as its worst part.
    """

    auto_class: ClassVar = "AutoModelForSequenceClassification"
    version: ClassVar = 1
    result_type: ClassVar = float

    @cached_property
    def local(self) -> LocalModel:
        tokenizer, model = super().local
        import torch

        # Three times as fast where the processor has the instructions, and far slower where it has not.
        native = self.device == "cpu" and getattr(torch.cpu, "_is_avx512_bf16_supported", bool)()
        return LocalModel(tokenizer, model.bfloat16() if native else model)

    def compute(self, items: Sequence[tuple[str, tuple[str, ...]]]) -> list[float]:
        labels = self.local.model.config.id2label
        entailed = next((index for index, label in labels.items() if label.casefold().startswith("entail")), None)
        if entailed is None:
            reason = f"{self.name} is no entailment model: its labels are {', '.join(list(labels.values())[:10])}"
            raise Fatal(reason, "unknown_model")
        limit = min(self.local.tokenizer.model_max_length, _LONGEST_INPUT)
        plans = [
            [
                [(premise, part) for premise in self._premises(passages, limit - size - _MARGIN)]
                for part, size in self.windows(claim, limit // 3)
            ]
            for claim, passages in items
        ]
        pairs = list(dict.fromkeys(pair for plan in plans for part in plan for pair in part))
        scores = self.forward(pairs, limit, lambda output, _: output.logits.float().softmax(-1)[:, entailed])
        scored = dict(zip(pairs, scores, strict=True))
        return [min(max(scored[pair] for pair in part) for part in plan) for plan in plans]

    def _premises(self, passages: Sequence[str], room: int) -> list[str]:
        """Short passages share a window, since a claim may combine them; a long one is cut with an overlap."""
        premises: list[str] = []
        used = room
        for passage in passages:
            for text, size in self.windows(passage, room, overlap=room // 4):
                if premises and used + size < room:
                    premises[-1] += f"\n{text}"
                    used += size + 1
                else:
                    premises.append(text)
                    used = size
        return premises
