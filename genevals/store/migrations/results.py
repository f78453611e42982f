"""The lines of `results.jsonl` of format 1."""

import re
from collections.abc import Sequence
from contextlib import suppress
from functools import reduce
from operator import getitem
from typing import Any

from genevals.checks.records import CheckInfo
from genevals.config.templates import has_template
from genevals.formats.chat import Chat, as_record
from genevals.formats.tool_calls import read_tool_calls
from genevals.model.conversation import Assistant
from genevals.model.evidence import Evidence
from genevals.model.values import as_list, as_text
from genevals.store.records import Manifest

_ONE_FIELD = re.compile(r"\s*\{\{\s*(\w+(?:\.\w+|\[\d+\])*)\s*\}\}\s*")


def result_from_1(result: dict[str, Any], manifest: Manifest) -> dict[str, Any]:
    if earlier := result.pop("earlier", None):
        result["prompt"], result["messages"] = _conversation(result, earlier)
    for check in result["checks"]:
        # An older or a masked line may lack what its evidence is made of. The page then shows its details.
        with suppress(LookupError, TypeError, ValueError):
            if evidence := _evidence(check["details"], manifest.checks[check["name"]], result):
                check.setdefault("evidence", evidence)
    return result


def _evidence(details: Any, info: CheckInfo, result: dict[str, Any]) -> Sequence[Evidence]:
    """There was none, so it is made from the details. Each kind is imported only if the run has it."""
    output = None if info.options.get("extract") else result["output"]
    if info.kind in ("rouge", "token_f1", "bleu", "chrf") and output:
        from genevals.checks.families.overlap import beside_references

        return beside_references(output, list(map(as_text, as_list(_option(info.options["reference"], result)))))
    match info.kind if details else None:
        case "json":
            from genevals.checks.families.schemas import format_path
            from genevals.checks.kinds.json import json_evidence, syntax_evidence
            from genevals.text.extract import find_json

            if "position" in details:
                # A case's own check kept no options, so it may have had an `extract`.
                is_whole = output and (info.options or output.lstrip().startswith(("[", "{")))
                return syntax_evidence(result["output"], details) if is_whole else ()
            text = find_json(result["output"]) if info.options.get("extract") in (None, "json") else None
            wrong = {details.get("path"), *(field["path"] for field in details.get("fields", ()))}
            return json_evidence(text, details, lambda path: format_path(path) in wrong)
        case "citations" | "grounded":
            from genevals.checks.families.support import sentence_evidence
            from genevals.text.sources import Sources

            sources = Sources.citable([])
            with suppress(LookupError, ValueError):
                written = info.options.get("sources") or (not result.get("sources") and "{{ sources }}")
                sources = Sources.citable(_option(written, result) if written else result["sources"])
            return sentence_evidence(details, sources)
        case "judge" | "pairwise":
            from genevals.checks.families.judging import judge_evidence
            from genevals.checks.kinds.judge import stated_votes
            from genevals.checks.kinds.pairwise import votes_in_both_orders

            if "votes" not in details:
                return judge_evidence(details)
            is_graded = info.traits.scale != (0, 1) or any(vote["value"] % 1 for vote in details["votes"])
            votes = stated_votes(details, is_graded) if info.kind == "judge" else votes_in_both_orders(details)
            return judge_evidence(details, votes)
        case "tool_calls":
            from genevals.checks.kinds.tool_calls import call_evidence

            return call_evidence(details)
        case "unit_tests":
            from genevals.checks.kinds.unit_tests import evidence_of_tests

            return evidence_of_tests(details)
        case "relation":
            from genevals.relations.variant import variant_evidence

            return variant_evidence(details)
    return ()


def _option(written: Any, result: dict[str, Any]) -> Any:
    """Its value, if that is written out or is one field. A run is data, so no template in it is rendered."""
    if isinstance(written, list):
        return [_option(item, result) for item in written]
    if isinstance(written, str) and (field := _ONE_FIELD.fullmatch(written)):
        steps = [int(step) if step.isdecimal() else step for step in re.findall(r"\w+", field[1])]
        return reduce(getitem, steps, result["vars"])
    if has_template(written) or (isinstance(written, dict) and "file" in written):
        raise LookupError(written)
    return written


def _conversation(result: dict[str, Any], earlier: list[str]) -> tuple[list[Chat], list[Chat]]:
    """`prompt` had the user's later messages too, and `earlier` the replies between them."""
    opening, turns = result["prompt"][: -len(earlier)], result["prompt"][-len(earlier) :]
    messages = list(opening)
    for reply, turn in zip(earlier, turns, strict=True):
        messages += [as_record(Assistant(reply)), turn]
    last = Assistant(result["output"], result.get("reasoning"), read_tool_calls(result.get("tool_calls")))
    return opening, [*messages, as_record(last)]
