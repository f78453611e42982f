import re

PLACEHOLDER = re.compile(r"\{\w+\}|%[sd]")


def keeps_placeholders(output, case):
    expected, found = (sorted(PLACEHOLDER.findall(text)) for text in (case["english"], output))
    return {"pass": expected == found, "reason": f"expected the placeholders {expected}, found {found}: {output}"}
