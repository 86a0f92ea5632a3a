"""`compatgen query`."""

from argparse import ArgumentParser, Namespace

from compatgen.cli import options, output
from compatgen.dataset import Answer, Selection, query

_DETAIL_NAMES = {"unexported": "not exported", "condition": "only if", "layout": "size"}


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("name", help="an enumerator, function, type or macro")
    options.add_versions(parser)
    parser.add_argument("-q", "--quiet", action="store_true", help="print the spelling alone")


def run(args: Namespace) -> int:
    selection = options.selection(args)
    answer = query(args.name, selection)
    spelling = answer.spelling
    if not selection.asked:  # A history is no question, so it has no "no".
        spelling = next(s.spelling for s in reversed(answer.history) if s.spelling)
    if args.json:
        output.print_json(answer)
    elif not args.quiet:
        _print(answer, selection)
    elif spelling:
        print(spelling)
        output.print_notes(selection.notes)
    else:
        output.print_notes(
            [f"no one spelling is known to work on {selection.label}", *answer.notes]
        )
    return 0 if spelling else 1 if answer.decided else 3


def _print(answer: Answer, selection: Selection) -> None:
    title = selection.data.specs[answer.library].title
    if selection.asked:
        print(f"{answer.name} in {selection.label}: {answer.available}")
    else:
        print(f"{answer.name}: {answer.kind} in {answer.header}")
    rows = [
        (
            output.extent(stretch.releases),
            output.extent(stretch.versions),
            stretch.available,
            stretch.spelling or "-",
            "" if stretch.value is None else str(stretch.value),
            stretch.evidence,
        )
        for stretch in answer.history
    ]
    if rows:
        output.print_table([("CUDA", title, "exists", "write", "value", "evidence"), *rows], "  ")
    summary = []
    if selection.asked:
        value = "" if answer.value is None else f" = {answer.value}"
        summary.append(("spelling", (answer.spelling or "none is known to work on all") + value))
    partial = "" if answer.guard_exact else "  // leaves out versions that have it, or may"
    summary.append(("guard", f"#if {answer.guard}{partial}"))
    for detail in answer.details:
        shown = "" if detail.value is True else f"{output.fact(detail.value)}  "
        where = "" if detail.attribute in ("enum", "alias") else f"in {detail.where}"
        summary.append((_DETAIL_NAMES.get(detail.attribute, detail.attribute), shown + where))
    for bug in answer.bugs:
        summary.append(("known bug", f"{bug.id}: {bug.trigger}: {bug.effect}  in {bug.where}"))
    output.print_table([*summary, *(("note", note) for note in answer.notes)])
