"""Stands in for a model, so that the example runs offline. It knows no paraphrase and no negation."""

import re


def terms(text):
    return {word[:4] for word in re.findall(r"\d+|[a-z]{4,}", text.lower())}


def judge(prompt, case):
    claimed = terms(case["output"])
    new = claimed - terms(case["policy"])
    if any(term.isdigit() for term in new):
        return {"reason": "It gives a number that the policy does not.", "verdict": "fail"}
    if len(new) > len(claimed) / 2:
        return {"reason": "Most of its words are not in the policy.", "verdict": "fail"}
    return {"reason": "It keeps to the policy's words.", "verdict": "pass"}
