import pytest

from genevals.config import plugins
from genevals.model.conversation import Output
from genevals.targets import Model, Transient


class Backwards(Model):
    """Another package's kind, which fails on every other call."""

    backwards: str

    def model_name(self):
        return self.backwards

    async def generate(self, request, resources):
        calls = resources.shared(Backwards, list)
        calls.append(request)
        if len(calls) % 2:
            raise Transient("busy", "server_error")
        return Output(self.backwards + request.prompt[::-1])


@pytest.fixture
def installed(project, monkeypatch):
    project.write("site/theirs-1.dist-info/METADATA", "Name: theirs\nVersion: 1\n")
    project.write("site/theirs-1.dist-info/entry_points.txt", f"[genevals.targets]\nbackwards = {__name__}:Backwards\n")
    monkeypatch.syspath_prepend(project.folder / "site")
    plugins._installed.cache_clear()
    yield
    plugins._installed.cache_clear()


def test_another_packages_model_is_retried_and_cached(ask, installed):
    assert (ask({"backwards": "a:"}).text, ask.spending["retries"]) == ("a:olleh", 1)
    assert [ask({"backwards": model}, run_id="later").cached for model in ("a:", "b:")] == [True, False]
