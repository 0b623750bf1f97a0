"""`eqcombine rules`: list the rules, or prove them."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from eqcombine.commands.shared import add_repeatable, positive_number
from eqcombine.errors import InputError
from eqcombine.files import read_text
from eqcombine.terminal import show

if TYPE_CHECKING:
    from eqcombine.egraph.language.soundness import Proof
    from eqcombine.egraph.language.statements import Statement

_WORTH_WORKERS = 4
"""Fewer rules than this are proved in this process, which is quicker than starting workers."""


def configure(parser: ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True)
    listing = actions.add_parser("list", help="print each rule and its place", allow_abbrev=False)
    proving = actions.add_parser("prove", help="prove each rule", allow_abbrev=False)
    for each in listing, proving:
        each.add_argument("file", nargs="?", type=Path, metavar="FILE", help="default: our rules")
        add_repeatable(each, "--rule", "NAME", "only this rule")
    proving.add_argument(
        "-j", "--jobs", type=positive_number, metavar="N", help="processes (default: all cores)"
    )
    proving.epilog = "Exit status: 0 done, 1 a rule is false or can never fire, 2 bad input."


def run(arguments: Namespace) -> int:
    from eqcombine.egraph.language.soundness import families
    from eqcombine.egraph.language.statements import RuleError, shipped_files

    path = arguments.file
    try:
        files = ((str(path), read_text(path)),) if path else shipped_files()
        rules = [family for file in files for family in families(*file)]
    except RuleError as error:
        raise InputError(str(error)) from None
    if unknown := set(arguments.rule) - {family[0].name for family in rules}:
        raise InputError(f"there is no rule named {min(unknown)}")
    if arguments.rule:
        rules = [family for family in rules if family[0].name in arguments.rule]
    if arguments.action == "prove":
        return _prove(rules, arguments.jobs)
    for first, *_ in rules:
        mark = "mirrored " if first.mirrored else ""
        show(f"{first.place}: {mark}{first.name}: {first.text}")
    return 0


def _prove(rules: "list[list[Statement]]", jobs: int | None) -> int:
    from concurrent.futures import ProcessPoolExecutor
    from multiprocessing import get_context

    from eqcombine.egraph.language.soundness import prove_family

    failures = 0
    with ProcessPoolExecutor(jobs, get_context("spawn")) as pool:
        spread = pool.map if jobs != 1 and len(rules) >= _WORTH_WORKERS else map
        for proof in spread(prove_family, rules):
            show(proof.error or _outcome(proof))
            failures += bool(proof.error)
    show(f"{len(rules) - failures} of {len(rules)} rules hold")
    return 1 if failures else 0


def _outcome(proof: "Proof") -> str:
    def listed(labels: set[str]) -> str:
        return " ".join(sorted(labels, key=lambda label: (len(label), label)))

    if proof.real:
        return f"{proof.name}: checked over the reals at sample points; it rounds differently"
    simulated = f"; simulated at {listed(proof.simulated)}" if proof.simulated else ""
    elsewhere = "uniform in width" if proof.argued else "fires only where proved"
    return f"{proof.name}: proved at {listed(proof.proved)}{simulated}; {elsewhere}"
