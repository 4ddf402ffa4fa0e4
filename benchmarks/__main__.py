"""Measure Turngate against its goals. A miss exits with 0; a suite whose run is void, with 1."""

import argparse
import importlib
import json
import signal
import sys
import time
import traceback
from collections.abc import Sequence

from benchmarks import output, processes
from benchmarks.chain import say
from benchmarks.report import Report, VoidRun

SUITES = ("gates", "pipeline", "latency", "scale", "tenants", "shares", "controls")


def main(arguments: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"{', '.join(SUITES)}; all if none is named")
    parser.add_argument("--json", action="store_true", help="print one JSON object instead of a table")
    parser.add_argument("--quick", action="store_true", help="small sizes, which prove nothing about the goals")
    options = parser.parse_intermixed_args(arguments)
    if unknown := [suite for suite in options.suites if suite not in SUITES]:
        parser.error(f"There is no suite {unknown[0]}. The suites are {', '.join(SUITES)}.")

    reports: dict[str, Report] = {}
    void: dict[str, str] = {}
    for suite in dict.fromkeys(options.suites or SUITES):
        began = time.monotonic()
        say(f"{suite} starts")
        try:
            reports[suite] = importlib.import_module(f"benchmarks.{suite}").run(options.quick)
        except Exception as error:  # The other suites are still worth their minutes.
            void[suite] = str(error) if isinstance(error, VoidRun) else traceback.format_exc()
            say(f"{suite} is VOID: {void[suite]}")
        else:
            table = output.as_table(suite, reports[suite], options.quick)
            say(f"{suite} took {time.monotonic() - began:.0f} s\n{table}")

    if options.json:
        print(json.dumps(output.as_json(reports, void, options.quick), indent=2))
    else:
        for suite, report in reports.items():
            print(output.as_table(suite, report, options.quick))
        for suite, why in void.items():
            print(f"{suite} is VOID: {why}\n")
        print(", ".join(f"{name}: {value}" for name, value in output.hardware().items()))
    return 1 if void else 0


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))  # So that the broker and the workers are stopped too.
    processes.allow_many_sockets()
    sys.exit(main(sys.argv[1:]))
