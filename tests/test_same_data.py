"""The same cases give the same verdicts in every format, or an error that names the cause."""

import pytest

from genevals.checks import CHECKS
from tests.samples import SAMPLES


@pytest.mark.parametrize("kind", CHECKS.builtin)
def test_every_check_has_a_sample_that_passes_and_one_that_fails(project, kind):
    sample = SAMPLES[kind]
    if sample.needs:
        pytest.importorskip(sample.needs)
    for name, content in sample.files.items():
        project.write(name, content)
    project.write("cases.jsonl", [sample.fields | sample.passing, sample.fields | sample.failing])
    done = project.run(sample.suite("cases.jsonl"))
    assert {result["case"]: result["status"] for result in done.results} == {"1": "pass", "2": "fail"}, done.output
