"""The report reads the same in Firefox as in Chromium. Playwright cannot drive a stock Firefox, so geckodriver does."""

import json
import re
import shutil
import subprocess
from pathlib import Path
from urllib.request import ProxyHandler, Request, build_opener

import pytest

TESTS = Path(__file__).parents[1]
OFFLINE = {"network.dns.disabled": True, "network.proxy.type": 0}
WHEN_DRAWN = """
    const read = () => document.querySelector("#view[aria-busy=false]")?.textContent;
    const timer = setInterval(() => read() && (clearInterval(timer), arguments[0](read())), 20);
"""


@pytest.fixture(scope="module")
def firefox():
    """Gives the text of the view at an address."""
    if not (shutil.which("firefox") and shutil.which("geckodriver")):
        pytest.skip("firefox and geckodriver are not on PATH")
    command = ["geckodriver", "--port", "0", "--websocket-port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as driver:
        address = re.search(r"127\.0\.0\.1:\d+", driver.stdout.readline())[0]

        def call(path, body=None, method="POST"):
            content, headers = json.dumps(body or {}).encode(), {"Content-Type": "application/json"}
            request = Request(f"http://{address}/session{path}", content, headers, method=method)
            with build_opener(ProxyHandler({})).open(request, timeout=90) as reply:
                return json.load(reply)["value"]

        def text_at(url):
            for each in ("about:blank", url):
                call(f"/{session}/url", {"url": each})
            return call(f"/{session}/execute/async", {"script": WHEN_DRAWN, "args": []})

        try:
            binary = Path(shutil.which("firefox")).resolve()
            options = {"binary": str(binary), "args": ["-headless"], "prefs": OFFLINE}
            session = call("", {"capabilities": {"alwaysMatch": {"moz:firefoxOptions": options}}})["sessionId"]
            yield text_at
            call(f"/{session}", method="DELETE")
        finally:
            driver.terminate()


@pytest.mark.parametrize("source", ["conversations", "phishing"])
def test_every_view_reads_as_in_chromium(project, cli, report, firefox, source):
    if source == "conversations":
        shutil.copytree(TESTS / "formats/1/conversations/run", "run")
        done = cli("report", "run")
    else:
        done = cli("run", TESTS.parent / "suites" / source, "--out", "run")
    done.folder = project.folder / "run"
    shown = report(done)
    first = json.loads(Path("run/results.jsonl").read_bytes().splitlines()[0])["case"]
    for view in [*(tab.get_attribute("href")[1:] for tab in shown.page.locator("#views a").all()), f"case?id={first}"]:
        texts = shown.show(view).page.text_content("#view"), firefox(f"{shown.url}#{view}")
        in_chromium, in_firefox = (re.sub("Started.*?Targets", "", text) for text in texts)
        assert in_firefox == in_chromium, view
