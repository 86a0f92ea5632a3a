"""`compatgen diff`."""

from argparse import ArgumentParser, Namespace

from compatgen.cli import output
from compatgen.dataset import Dataset, diff
from compatgen.dataset.changes import Item


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("before", metavar="A", help="a CUDA release; 12.4 means its last update")
    parser.add_argument("after", metavar="B", help="another")
    parser.add_argument("--library", type=str.lower, help="A and B are versions of this library")


def run(args: Namespace) -> int:
    result = diff(Dataset(), args.before, args.after, args.library)
    if args.json:
        output.print_json(result)
        return 0
    print(f"{result.before} -> {result.after}")
    for group in ("renamed", "removed", "changed", "added"):
        if items := getattr(result, group):
            print(f"\n{group} ({len(items)})")
            output.print_table([(item.name, _describe(item)) for item in items], "  ")
    if result.unknown:
        print(f"\nthe data cannot compare {len(result.unknown)} more facts; --json lists them")
    elif not (result.added or result.removed or result.changed):
        print("no difference")
    output.print_notes(result.notes)
    return 0


def _describe(item: Item) -> str:
    if item.what == "renamed":
        return f"now {item.after}"
    if item.what in ("added", "removed"):
        return item.kind + (f"; port to {item.after}" if item.after else "")
    if item.what == "deprecated":
        return "deprecated" if item.after else "no longer deprecated"
    if item.what == "prototype" and len(item.before) == len(item.after):
        pairs = enumerate(zip(item.before, item.after, strict=True))
        return "; ".join(
            f"{f'parameter {i}' if i else 'result'}: {a} -> {b}" for i, (a, b) in pairs if a != b
        )
    return f"{item.what}: {output.fact(item.before)} -> {output.fact(item.after)}"
