import math

import pytest
from anthropic.types import Message, MessageCreateParams
from openai.types.chat import ChatCompletion, CompletionCreateParams
from pydantic import TypeAdapter, ValidationError

from genevals import ToolCall, Usage
from tests.servers import Raw, completion, message

WEATHER = {"type": "function", "function": {"name": "weather", "description": "Now.", "parameters": {"type": "object"}}}
CALL = {"id": "c1", "type": "function", "function": {"name": "weather", "arguments": '{"city": "Oslo"}'}}
SCHEMA = {"type": "json_schema", "json_schema": {"name": "answer", "schema": {"type": "object"}}}
CHAT = [
    {"role": "system", "content": "Be brief."},
    {"role": "user", "content": [{"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}]},
    {"role": "assistant", "content": "", "tool_calls": [CALL]},
    {"role": "tool", "tool_call_id": "c1", "content": "rain"},
]


def conforms(body, params_type):
    """The SDK's types check their lists only when these are read."""
    adapter = TypeAdapter(params_type)
    checked = adapter.validate_python(body)
    assert checked.keys() == body.keys()
    return all(list(checked[name]) for name in ("messages", "tools"))


def test_the_fake_replies_are_what_the_sdks_expect():
    assert ChatCompletion.model_validate(completion("a")).choices[0].message.content == "a"
    assert Message.model_validate(message({"type": "text", "text": "a"})).content[0].text == "a"


def test_openai_request(ask, endpoint):
    request = ask.request(CHAT, {"seed": 7}, tools=(WEATHER,), response_format=SCHEMA)
    ask(endpoint.openai(params={"temperature": 0, "seed": "{{ seed }}"}), request)
    [sent] = endpoint.requests
    assert (sent.path, sent.headers["content-type"]) == ("/v1/chat/completions", "application/json")
    expected = {"model": "fake", "messages": CHAT, "tools": [WEATHER], "response_format": SCHEMA}
    assert sent.body == expected | {"temperature": 0, "seed": 7}
    assert conforms(sent.body, CompletionCreateParams)


def test_anthropic_request(ask, endpoint):
    ask(endpoint.anthropic(), ask.request(CHAT, tools=(WEATHER,), response_format=SCHEMA))
    [sent] = endpoint.requests
    assert sent.path == "/v1/messages"
    assert sent.body["system"] == [{"type": "text", "text": "Be brief."}]
    assert [turn["content"] for turn in sent.body["messages"]] == [
        [{"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "AAAA"}}],
        [{"type": "tool_use", "id": "c1", "name": "weather", "input": {"city": "Oslo"}}],
        [{"type": "tool_result", "tool_use_id": "c1", "content": "rain"}],
    ]
    assert sent.body["tools"] == [{"name": "weather", "description": "Now.", "input_schema": {"type": "object"}}]
    assert sent.body["output_config"] == {"format": {"type": "json_schema", "schema": {"type": "object"}}}
    assert conforms(sent.body, MessageCreateParams)


def test_anthropic_is_sent_a_temperature_in_the_version_that_takes_one(ask, endpoint):
    ask(endpoint.anthropic(params={"temperature": 0}))
    ask(endpoint.anthropic(params={"temperature": 0}, headers={"Anthropic-Version": "mine"}))
    assert [sent.headers["anthropic-version"] for sent in endpoint.requests] == ["2023-06-01", "mine"]


def test_azure_keeps_its_query_and_header(ask, endpoint, monkeypatch):
    monkeypatch.setenv("AZURE_KEY", "azure-0123456789")
    url = f"{endpoint.url}/openai/deployments/mini?api-version=2024-10-21"
    ask({"openai": "mini", "base_url": url, "headers": {"api-key": "{{ env.AZURE_KEY }}"}})
    [sent] = endpoint.requests
    assert sent.path == "/openai/deployments/mini/chat/completions?api-version=2024-10-21"
    assert sent.headers["api-key"] == "azure-0123456789"


@pytest.mark.parametrize(
    ("reply", "parts"),
    [
        (completion("no", reasoning_content="yes"), {"text": "no", "reasoning": "yes", "usage": Usage(10, 5)}),
        (completion("no", reasoning="yes"), {"text": "no", "reasoning": "yes"}),
        (completion("<think>yes</think>\nno"), {"text": "no", "reasoning": "yes"}),
        (completion("<think>yes", "length"), {"text": "", "finish_reason": "length"}),
        (completion(None, refusal="I cannot."), {"text": "I cannot.", "finish_reason": "refusal"}),
        (completion(None, "content_filter"), {"text": "", "finish_reason": "content_filter"}),
        (completion(None, tool_calls=[CALL]), {"tool_calls": (ToolCall("weather", {"city": "Oslo"}, "c1"),)}),
        (
            completion("", tool_calls=[{"function": {"name": "f", "arguments": "{"}}]),
            {"tool_calls": (ToolCall("f", "{"),)},
        ),
        (completion([{"type": "thinking", "thinking": "yes"}, {"type": "text", "text": "no"}]), {"text": "no"}),
        (
            completion(
                "a",
                logprobs={
                    "content": [{"token": "a", "logprob": -1, "top_logprobs": [{"token": "b", "logprob": -math.inf}]}]
                },
            ),
            {"logprobs": (("a", {"a": -1, "b": -9999}),)},
        ),
    ],
)
def test_openai_reply(ask, endpoint, reply, parts):
    endpoint.script(Raw(reply))
    output = ask(endpoint.openai())
    assert {name: getattr(output, name) for name in parts} == parts


@pytest.mark.parametrize(
    ("stop", "finish"), [("tool_use", "tool_calls"), ("max_tokens", "length"), ("refusal", "refusal")]
)
def test_anthropic_reply(ask, endpoint, stop, finish):
    blocks = [
        {"type": "thinking", "thinking": "yes", "signature": "s"},
        {"type": "text", "text": "no"},
        {"type": "tool_use", "id": "t", "name": "f", "input": {"a": 1}},
    ]
    endpoint.script(Raw(message(*blocks, stop_reason=stop)))
    output = ask(endpoint.anthropic())
    assert (output.text, output.reasoning, output.finish_reason) == ("no", "yes", finish)
    assert output.tool_calls == (ToolCall("f", {"a": 1}, "t"),)


@pytest.mark.parametrize("kind", ["openai", "anthropic"])
@pytest.mark.parametrize("body", ["", "<html>", "[]", "{}", '{"choices": [], "content": 3}', '{"error": "busy"}'])
def test_a_reply_without_an_answer_is_an_error(ask, endpoint, kind, body):
    endpoint.script(Raw(body))
    assert ask(getattr(endpoint, kind)(retries=1)).code in ("bad_reply", "server_error")
    assert len(endpoint.requests) == 2


def test_an_error_inside_a_200_is_not_taken_for_the_answer(ask, endpoint):
    endpoint.script(Raw(completion("half", "error")), "whole")
    assert ask(endpoint.openai()).text == "whole"


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"params": {"stream": True}}, "cannot set `stream`"),
        ({"api_key_env": "sk-abc123"}, "not the key itself"),
        ({"base_url": "localhost:8000"}, "starts with http"),
        ({"base_url": "http://{{ host }}/v1"}, "same for every case"),
        ({"headers": "Authorization: x"}, "needs a mapping"),
        ({"timeout": "{{ seconds }}"}, "same for every case"),
    ],
)
def test_bad_options(ask, options, complaint):
    with pytest.raises(ValidationError, match=complaint):
        ask.target({"openai": "fake", **options})


def test_params_do_not_see_the_environment(ask, endpoint):
    assert ask(endpoint.openai(params={"user": "{{ env.PATH }}"})).code == "missing_field"
    assert not endpoint.requests
