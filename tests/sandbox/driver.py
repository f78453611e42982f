"""Runs the probes on stdin, in order and on one worker, as whichever user and interpreter start this script."""

import asyncio
import json
import os
import sys

from genevals.sandbox import Limits, Sandbox, python_job


async def main(mechanism, probes):
    os.sched_setaffinity(0, [sorted(os.sched_getaffinity(0))[os.getpid() % len(os.sched_getaffinity(0))]])
    sandbox, results = Sandbox(mechanism), {}
    try:
        for name, (code, limits) in probes.items():
            outcome = await sandbox.run(python_job([code], "assert __name__"), Limits(**limits))
            results[name] = {
                "worked": any(event.get("status") == "pass" for event in outcome.events),
                "reason": "".join(event.get("reason", "") for event in outcome.events),
                "output": outcome.output[:2000],
                "overrun": outcome.overrun,
            }
    finally:
        sandbox.close()
    json.dump(results, sys.stdout)


asyncio.run(main(sys.argv[1], json.load(sys.stdin)))
