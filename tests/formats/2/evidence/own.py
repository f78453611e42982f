from genevals import Spans, Verdict


def answer(messages):
    if len(messages) == 1:
        return {"text": "Let me look.", "tool_calls": [{"name": "search", "arguments": {"q": "vpn"}}]}
    return 'The VPN maybe ends after twelve hours, says the guide [1]. {"hours": 11}'


def judge(prompt):
    return '{"reason": "It reads well.", "verdict": "pass"}'


def is_sure(output, case):
    at = output.index("maybe")
    return Verdict.failed("it hedges", evidence=[Spans(output, [(at, at + 5)])])
