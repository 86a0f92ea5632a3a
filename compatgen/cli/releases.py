"""`compatgen releases`."""

from argparse import ArgumentParser, Namespace

from compatgen.cli import options, output
from compatgen.dataset import releases


def add_arguments(parser: ArgumentParser) -> None:
    options.add_versions(parser)


def run(args: Namespace) -> int:
    selection = options.selection(args)
    rows = releases(selection)
    notes = selection.notes if rows else [f"{selection.label} belongs to no CUDA release"]
    if args.json:
        output.print_json({"releases": rows, "inferred": selection.newer, "notes": notes})
        return 0 if rows else 1
    heading = (
        "CUDA",
        "nvcc",
        "cuSPARSE",
        "CUSPARSE_VERSION",
        "cuBLAS",
        "CUBLAS_VERSION",
        "cuSPARSELt",
    )
    table = [
        (
            row.cuda + (" (candidate)" if row.candidate else ""),
            row.nvcc or "-",
            row.cusparse,
            str(row.macros["CUSPARSE_VERSION"] or "-"),
            row.cublas,
            str(row.macros["CUBLAS_VERSION"] or "-"),
            output.extent(row.cusparselt),
        )
        for row in rows
    ]
    if rows:
        output.print_table([heading, *table])
    output.print_notes(notes)
    return 0 if rows else 1
