"""What goes into the file, read without a browser."""

import gzip
import json
import re
import subprocess
import sys
import tracemalloc
from base64 import b64decode

from genevals.report.html import packing
from genevals.report.html.page import write_report
from genevals.store.folder import RunFolder


def part(folder, name):
    packed = re.search(f'id="{name}">([^<]*)<', (folder / "report.html").read_text(encoding="utf-8"))[1]
    return [json.loads(line) for line in gzip.decompress(b64decode(packed)).splitlines()]


def test_errors_and_then_failures_keep_their_text(project, monkeypatch):
    monkeypatch.setattr(packing, "TEXT_BUDGET", 9_000)
    outputs = [("a" * 1000, "a")] * 10 + [("b" * 1000, "a")] * 10 + [("a" * 1000, "")] * 3
    project.write("cases.jsonl", [{"output": output, "needle": needle} for output, needle in outputs])
    done = project.run({"cases": "cases.jsonl", "checks": [{"contains": "{{ needle }}"}]})
    texts, [rows] = part(done.folder, "texts"), part(done.folder, "kept")
    assert [text["status"] for text in texts] == ["error"] * 3 + ["fail"] * (len(texts) - 3)
    assert 3 < len(texts) == part(done.folder, "about")[0]["kept"] < 9
    assert texts == [done.results[row] for row in rows]
    assert part(done.folder, "index")[0]["case"] == [result["case"] for result in done.results]


def test_long_outputs_are_cut_and_held_one_at_a_time(project):
    project.write("cases.jsonl", [{"output": "x" * 2_000_000}] * 12)
    done = project.run({"cases": "cases.jsonl", "checks": [{"contains": "x"}]})
    run = RunFolder.open(done.folder)
    tracemalloc.start()
    write_report(run, run.summary())
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 12_000_000
    text = part(done.folder, "texts")[0]
    assert text["shortened"] and text["output"].endswith("1,950,000 more characters are in results.jsonl]")


def test_a_line_cut_short_by_a_crash_is_left_out(project, cli):
    project.write("cases.jsonl", [{"output": "a"}] * 3)
    folder = project.run({"cases": "cases.jsonl", "checks": [{"equals": "a"}]}).folder
    manifest = json.loads((folder / "run.json").read_bytes())
    (folder / "run.json").write_text(json.dumps(manifest | {"state": "partial"}))
    (folder / "results.jsonl").write_bytes((folder / "results.jsonl").read_bytes()[:-20])
    cli("report", folder)
    assert len(part(folder, "texts")) == len(part(folder, "index")[0]["case"]) == 2
    assert "the run is partial, with 2 of 3 results" in (folder / "report.html").read_text(encoding="utf-8")


def test_writing_a_report_imports_nothing_heavy(project):
    done = project.run({"cases": [{"vars": {"output": "a"}}], "checks": [{"equals": "a"}]})
    program = (
        "import sys; from genevals.report.html.page import write_report; from genevals.store.folder import RunFolder;"
        "run = RunFolder.open(sys.argv[1]); write_report(run, run.summary());"
        "print(*{'numpy', 'scipy', 'pandas', 'jinja2', 'rich'} & sys.modules.keys())"
    )
    assert subprocess.check_output([sys.executable, "-c", program, done.folder], text=True) == "\n"
