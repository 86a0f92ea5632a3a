"""`compatgen matrix`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from compatgen.check import settings
from compatgen.check.matrix import matrix
from compatgen.cli import options, output
from compatgen.dataset import Dataset
from compatgen.errors import CompatgenError

_OUTCOMES = {True: "ok", False: "FAILS", None: "not tried"}


def add_arguments(parser: ArgumentParser) -> None:
    options.add_versions(parser)
    parser.add_argument("-j", "--jobs", type=int, help="commands at once (default: one per core)")
    options.add_cache(parser)
    parser.add_argument("command", nargs="*", metavar="-- COMMAND", help="the compile command")


def run(args: Namespace) -> int:
    if args.jobs is not None and args.jobs < 1:
        raise CompatgenError("--jobs must be at least 1; give a larger number")
    selection, _ = settings.find(Path.cwd()).selection(Dataset(), options.versions(args))
    rows = matrix(selection, args.command, options.cache(args), args.jobs)
    if args.json:
        output.print_json({"results": rows})
    else:
        output.print_table(
            [(f"CUDA {output.extent(r.releases)}", _OUTCOMES[r.ok], r.message) for r in rows]
        )
    outcomes = {row.ok for row in rows}
    return 1 if False in outcomes else 0 if True in outcomes else 3
