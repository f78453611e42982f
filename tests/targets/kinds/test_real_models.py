import json

import pytest

CHAT = "HuggingFaceTB/SmolLM2-135M-Instruct"
GREEDY = {"temperature": 0, "max_tokens": 16}
CAPITALS = {
    "prompt": {"system": "Answer in one sentence.", "text": "What is the capital of {{ country }}?"},
    "cases": [{"vars": {"country": "France", "city": "Paris"}}, {"vars": {"country": "Japan", "city": "Tokyo"}}],
    "checks": [{"contains": "{{ city }}"}],
}


@pytest.fixture(params=["openai", "anthropic"])
def llama(request, llama_server):
    return {request.param: "smol", "base_url": f"{llama_server}/v1", "params": GREEDY}


@pytest.fixture
def transformers():
    return pytest.importorskip("transformers")


def test_a_suite_through_llama_server(project, llama):
    done = project.run(CAPITALS | {"targets": {"smol": llama}})
    assert (done.exit_code, done.check("contains")["passed"]) == (0, 2), done.output
    again = project.run(CAPITALS | {"targets": {"smol": llama}}, "--offline")
    assert (again.exit_code, again.check("contains")["passed"]) == (0, 2)


def test_a_real_truncation_and_a_real_overflow(ask, llama):
    cut, refused = ask.all(llama | {"params": GREEDY | {"max_tokens": 3}}, ["Tell a long story.", "word " * 5000])
    assert (cut.finish_reason, cut.usage.output_tokens, cut.cost) == ("length", 3, None)
    assert (refused.code, ask.spending["retries"]) == ("http", 0)
    assert "context" in refused.reason


def test_a_real_schema_and_real_logprobs(ask, llama_server):
    schema = {
        "type": "object",
        "properties": {"ok": {"type": "boolean"}},
        "required": ["ok"],
        "additionalProperties": False,
    }
    form = {"type": "json_schema", "json_schema": {"name": "answer", "schema": schema}}
    target = {"openai": "smol", "base_url": f"{llama_server}/v1", "params": GREEDY | {"max_tokens": 40}}
    shaped, scored = ask.all(
        target, [ask.request("Is ice cold?", response_format=form), ask.request("Hi", logprobs=True)]
    )
    assert json.loads(shaped.text).keys() == {"ok"}
    token, alternatives = scored.logprobs[0]
    assert scored.text.startswith(token)
    assert max(alternatives, key=alternatives.get) == token


def test_a_suite_on_a_chat_model_in_process(project, transformers):
    done = project.run(CAPITALS | {"targets": {"smol": {"huggingface": CHAT, "params": GREEDY}}})
    assert (done.exit_code, done.check("contains")["passed"]) == (0, 2), done.output


def test_a_text_to_text_model(ask, transformers):
    target = {"huggingface": "google/flan-t5-small", "params": {"max_tokens": "{{ limit }}"}}
    prompt = "Translate to German: The house is small."
    whole, cut = ask.all(target, [ask.request(prompt, {"limit": limit}) for limit in (20, 2)])
    assert "Haus" in whole.text
    assert (whole.finish_reason, cut.finish_reason, cut.usage.output_tokens) == ("stop", "length", 2)


def test_a_classifier_equals_the_pipeline_of_transformers(ask, transformers):
    name, texts = "distilbert/distilbert-base-uncased-finetuned-sst-2-english", ["A joy to watch.", "Dull and long."]
    *outputs, too_long = ask.all({"huggingface": name}, [*texts, "word " * 600])
    for output, expected in zip(outputs, transformers.pipeline("text-classification", name)(texts), strict=True):
        assert (output.text, output.scores[output.text]) == (expected["label"], pytest.approx(expected["score"]))
    assert too_long.code == "too_long"


def test_a_folder_without_a_model_stops_the_target(ask, transformers, tmp_path):
    (tmp_path / "empty").mkdir()
    assert {result.code for result in ask.all({"huggingface": "empty"}, "ab")} == {"unknown_model"}
