"""The report's size, the time to write it, and the time until it can be used in Chromium.

    python benchmarks/report.py [CASES...]

Each case is about 300 characters of JSON under three checks, and every tenth fails. Times are the best of three.
`overview` ends when the first screen is drawn, `cases` when a link to the case list has opened, and `search` when a
link to a search has; each starts from a new page.
"""

import json
import shutil
import sys
import tempfile
import time
import tracemalloc
from pathlib import Path

from playwright.sync_api import sync_playwright

import genevals
from genevals.report.html.page import write_report

QUIET = ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"]
QUIET += ["--disable-component-update", "--disable-sync"]
VIEWS = {"overview": "overview", "cases": "cases", "search": "cases?q=ORD-000009"}
SCHEMA = {"type": "object", "required": ["order_id", "status", "total", "items", "note"]}
TARGETS = {10_000: (5e6, 1.0), 100_000: (float("inf"), 5.0)}
"""For a number of cases, the most bytes and the most seconds until the case list is there."""


def case(number):
    order = {
        "order_id": f"ORD-{number:06d}",
        "status": "pending" if number % 10 == 9 else "shipped",
        "total": 10.5 + number % 90,
        "items": [{"sku": f"SKU-{(number * 7 + k) % 1000:03d}", "qty": k + 1} for k in range(3)],
        "note": "Thank you for your order. It left our warehouse this morning and should reach you in three to five "
        "working days.",
    }
    return {"id": f"c{number}", "input": f"Where is order {number}?", "output": json.dumps(order)}


def run_of(count, folder):
    with (folder / "cases.jsonl").open("w") as file:
        file.writelines(json.dumps(case(number)) + "\n" for number in range(count))
    checks = [{"contains": "shipped"}, {"regex": r"ORD-\d{6}"}, {"json": {"schema": SCHEMA}}]
    (folder / "suite.yaml").write_text(json.dumps({"cases": "cases.jsonl", "checks": checks}))
    return genevals.run(folder / "suite.yaml", out=folder / "run")


def writing(run):
    """CPU seconds, and the most bytes held."""
    times = []
    for _ in range(3):
        start = time.process_time()
        write_report(run.folder, run.findings)
        times.append(time.process_time() - start)
    tracemalloc.start()
    write_report(run.folder, run.findings)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return min(times), peak


def opening(browser, address):
    """Seconds, and whether the page says that it leaves text out."""
    times = []
    for _ in range(3):
        page = browser.new_page()
        start = time.perf_counter()
        page.goto(address, timeout=120_000)
        page.wait_for_function("() => document.querySelector('#view[aria-busy=false]')", timeout=120_000)
        times.append(time.perf_counter() - start)
        says_so = "leaves out the text" in page.inner_text("#view")
        page.close()
    return min(times), says_so


def main(counts):
    met = True
    print(
        "| cases | file | write (CPU) | memory | overview | cases | search | text left out |",
        "| --- " * 8 + "|",
        sep="\n",
    )
    for count in counts:
        with tempfile.TemporaryDirectory() as folder:
            run = run_of(count, Path(folder))
            (seconds, peak), size = writing(run), run.report.stat().st_size
            with sync_playwright() as driver:
                browser = driver.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
                opened = {name: opening(browser, f"{run.report.as_uri()}#{view}") for name, view in VIEWS.items()}
        cells = [f"{count:,}", f"{size / 1e6:.2f} MB", f"{seconds * 1000:,.0f} ms", f"{peak / 1e6:.0f} MB"]
        cells += [*(f"{wait:.2f} s" for wait, _ in opened.values()), "yes, it says so" if opened["cases"][1] else "no"]
        print(f"| {' | '.join(cells)} |", flush=True)
        if count in TARGETS:
            met &= size < TARGETS[count][0] and opened["cases"][0] < TARGETS[count][1]
    return met


if __name__ == "__main__":
    sys.exit(0 if main([int(count) for count in sys.argv[1:]] or [1, *TARGETS]) else 1)
