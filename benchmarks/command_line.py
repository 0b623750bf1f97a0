"""What the commands share: choosing benchmarks by name, and printing Markdown tables."""

import argparse
import sys
from collections.abc import Collection


def parse(parser: argparse.ArgumentParser, names: Collection[str]) -> argparse.Namespace:
    """`names` in the result are those chosen, and `options` the words after `--`."""
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of {', '.join(names)}")
    parser.epilog = "Words after -- go to eqcombine."
    words = sys.argv[1:]
    split = words.index("--") if "--" in words else len(words)
    arguments = parser.parse_intermixed_args(words[:split])
    if unknown := [name for name in arguments.names if name not in names]:
        parser.error(f"no benchmark is named {unknown[0]}; choose from {', '.join(names)}")
    arguments.names = arguments.names or list(names)
    arguments.options = words[split + 1 :]
    return arguments


def print_header(first: str, *others: str) -> None:
    print()
    print_row(first, *others)
    print_row("---", *["---:"] * len(others))


def print_row(first: str, *others: float | str) -> None:
    cells = (f"{each:,.2f}" if isinstance(each, float) else _plain(each) for each in others)
    print(f"| {first:24} |", *(f"{cell:>13} |" for cell in cells), flush=True)


def _plain(cell: int | str) -> str:
    return f"{cell:,}" if isinstance(cell, int) else cell
