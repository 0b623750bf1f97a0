"""A finding as Markdown, ready for LLVM's issue tracker."""

from eqcombine.frontend.source import LLVM_VERSION
from eqcombine.hunting.results import Finding, Rival
from eqcombine.terminal import counted

COMMANDS: dict[Rival, str] = {"o2": "opt -O2", "instcombine": "opt -passes=instcombine"}


def bug_report(finding: Finding, rival: Rival) -> str:
    """The report names no source location, since the code may not be public."""
    command = COMMANDS[rival]
    parts = [
        f"# Missed optimization: {finding.name.partition('-')[2]}",
        f"`{command}` of LLVM {LLVM_VERSION} does not turn `@src` into `@tgt`. This was"
        f" reduced from real code, where it occurs {counted(finding.count, 'time')}.",
        _fenced("llvm", finding.code),
        f"`{command}` gives:",
        _fenced("llvm", finding.llvm_gives),
    ]
    if finding.assembly:
        parts.append(f"`llc -O2` compiles that, and `@tgt`, for {next(iter(finding.machine))} to:")
        parts.append(_fenced("asm", "\n".join(finding.assembly.values())))
        rows = (f"| {name} | {s.instructions} | {s.bytes} |" for name, s in finding.machine.items())
        heading = "| target | instructions saved | bytes saved |\n|---|---:|---:|"
        parts.append("\n".join([heading, *rows]))
    if finding.rule:
        parts.append(f"In general: `{finding.rule.partition(': ')[2]}`")
    return "\n\n".join([*parts, "Found and proved by eqcombine.\n"])


def _fenced(language: str, code: str) -> str:
    return f"```{language}\n{code.rstrip()}\n```"
