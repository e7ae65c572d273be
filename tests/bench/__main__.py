"""Measures DNS layouts on the lab, judges the targets, and writes the figures into the docs."""

import argparse
import os
import sys
import tempfile
from pathlib import Path

from lab import LabError

from bench import first_run, report
from bench.interruption import INTERRUPTED_STATUS, stop_on_signals
from bench.publishing import check_publishable, publish
from bench.results import Results
from bench.schedule import PARTS, run_parts
from bench.sitting import describe_sitting
from bench.targets import MISSED, judge

MISSED_STATUS, FAILED_STATUS = 1, 2


def _saved_results(path: str) -> Results:
    try:
        return Results.load(Path(path))
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise argparse.ArgumentTypeError(f"{path} is no results file: {error}") from error


def _parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument("--parts", nargs="+", choices=PARTS, metavar="PART", help=f"only these: {', '.join(PARTS)}")
    choice.add_argument("--resume", type=_saved_results, metavar="FILE", help="finish the run that wrote a file")
    choice.add_argument("--render", type=_saved_results, metavar="FILE", help="measure nothing, and report from a file")
    parser.add_argument("--publish", action="store_true", help="write the docs even if only some parts were measured")
    parser.add_argument(
        "--repeats", type=int, default=first_run.REPEATS, metavar="N", help="of first_run's two runs (%(default)s)"
    )
    options = parser.parse_args()
    if options.repeats < 1:
        parser.error("--repeats must be at least 1")
    if options.publish and options.parts:
        try:
            check_publishable(options.parts)
        except LabError as error:
            parser.error(str(error))
    if not options.render and os.geteuid() != 0:
        parser.error("a lab needs root")
    return options


def _conclude(results: Results, publish_any: bool) -> int:
    print(f"\n{report.figures(results)}\n\nThe raw results are in {results.path}.")
    if unfinished := ", ".join(results.unfinished):
        print(f"The docs are unchanged. --resume {results.path} measures what is missing: {unfinished}.")
    elif publish_any or set(PARTS) <= set(results.parts):
        print(f"Wrote {' and '.join(f'docs/development/{name}' for name in publish(results))}.")
    else:
        print(f"The docs are unchanged. --render {results.path} --publish writes these parts into them.")
    misses = [verdict for verdict in judge(results) if verdict.outcome == MISSED]
    for miss in misses:
        print(f"MISSED: {miss.subject}: {miss.measured}, where the target is {miss.target}.")
    failures = {part: error for part, error in results.outcomes.items() if error}
    for part, error in failures.items():
        print(f"FAILED: {part}:\n{error}")
    return FAILED_STATUS if failures else MISSED_STATUS if misses else 0


def main() -> int:
    options = _parse()
    results = options.render or options.resume or Results(Path(tempfile.mkdtemp(prefix="dns-bench-")) / "results.json")
    wanted = [] if options.render else results.unfinished if options.resume else options.parts or PARTS
    stop_on_signals()
    try:
        if wanted:
            print(f"Raw results go to {results.path} as they come.", flush=True)
            results.add_sitting(describe_sitting(wanted))
            run_parts(wanted, results, options.repeats)
        return _conclude(results, options.publish)
    except KeyboardInterrupt:
        print(f"\nInterrupted. Go on with --resume {results.path}", file=sys.stderr)
        return INTERRUPTED_STATUS
    except LabError as error:
        print(f"bench: {error}\nGo on with --resume {results.path}", file=sys.stderr)
        return FAILED_STATUS


if __name__ == "__main__":
    sys.exit(main())
