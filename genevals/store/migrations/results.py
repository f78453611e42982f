"""The lines of `results.jsonl` of format 1."""

from typing import Any

from genevals.formats.chat import Chat, as_record
from genevals.formats.tool_calls import read_tool_calls
from genevals.model.conversation import Assistant
from genevals.store.records import Manifest


def result_from_1(result: dict[str, Any], manifest: Manifest) -> dict[str, Any]:
    if earlier := result.pop("earlier", None):
        result["prompt"], result["messages"] = _conversation(result, earlier)
    return result


def _conversation(result: dict[str, Any], earlier: list[str]) -> tuple[list[Chat], list[Chat]]:
    """`prompt` had the user's later messages too, and `earlier` the replies between them."""
    opening, turns = result["prompt"][: -len(earlier)], result["prompt"][-len(earlier) :]
    messages = list(opening)
    for reply, turn in zip(earlier, turns, strict=True):
        messages += [as_record(Assistant(reply)), turn]
    last = Assistant(result["output"], result.get("reasoning"), read_tool_calls(result.get("tool_calls")))
    return opening, [*messages, as_record(last)]
