"""LLVM 22's text, respelled so that LLVM 19, 20 or 21 reads it.

Each step keeps the meaning or promises less, and LLVM 22 reads the result too.
"""

import re
from collections.abc import Callable
from functools import partial

from eqcombine.frontend.source import LLVM_VERSION, VERSIONS
from eqcombine.frontend.syntax import closing, items

_PRODUCER = re.compile(r'^!\d+ = !\{!"(?!Apple)[^"]*?clang version (\d+)\.', re.MULTILINE)
_ACCESSES = ("none", "read", "write", "readwrite")
"""In this order, the union of two is the bitwise or of their positions."""
_ALIGNMENT = re.compile(r" align (\d+)")


def downgrade(printed: str, version: int | None) -> str:
    """By default, for the version that made the module."""
    version = version or _producer_version(printed)
    for introduced, undo in _NOVELTIES:
        if version < introduced:
            printed = undo(printed)
    return printed


def _producer_version(printed: str) -> int:
    """That of the newest clang that the module names, if it is one of `VERSIONS`, or else ours."""
    version = max(map(int, _PRODUCER.findall(printed)), default=LLVM_VERSION)
    return version if version in VERSIONS else LLVM_VERSION


def _replace(pattern: str, new: str | Callable[[re.Match[str]], str], text: str) -> str:
    """`re.sub`, outside quoted names and strings."""

    def replacement(match: re.Match[str]) -> str:
        if match[0][0] == '"':
            return match[0]
        return match.expand(new) if isinstance(new, str) else new(match)

    return re.sub(f'"[^"]*"|{pattern}', replacement, text)


def _without_attribute(name: str, text: str) -> str:
    # A group may not be empty, and a string attribute that LLVM does not know means nothing.
    text = _replace(rf"= \{{ {name} \}}", f'= {{ "{name}" }}', text)
    return _replace(rf" {name}(?=[ ,)\n])", "", text)


def _without_debug_fields(names: str, text: str) -> str:
    return _replace(rf", (?:{names}): \w+", "", text)


def _merge_locations(new: str, old: str, text: str) -> str:
    """Moves the accesses of each `new` location of `memory(...)` to the one that covered it."""

    def merged(match: re.Match[str]) -> str:
        pairs = (each.rpartition(": ") for each in match[1].split(", "))
        given = {location: _ACCESSES.index(access) for location, _, access in pairs}
        default = given.get("", 0)
        kept = {each: given.get(each, default) for each in ("", "argmem", "inaccessiblemem")}
        for location, access in given.items():
            if location.startswith(new):
                kept[old] |= access
            else:
                kept.setdefault(location, access)
        default = kept.pop("")
        exceptions = (
            f", {each}: {_ACCESSES[kept[each]]}" for each in kept if kept[each] != default
        )
        return f" memory({_ACCESSES[default]}{''.join(exceptions)})"

    return _replace(rf" memory\(([^)]*{new}[^)]*)\)", merged, text)


def _reserved_frame_pointer(text: str) -> str:
    return text.replace('"frame-pointer"="non-leaf-no-reserve"', '"frame-pointer"="non-leaf"')


def _lifetime_sizes(text: str) -> str:
    """A size of -1 stands for the whole object."""
    # LLVM leaves these unused declarations behind when it reads markers that have a size.
    text = re.sub(r"\ndeclare void @llvm\.lifetime\.(?:start|end)\.i64\(i64\).*\n", "", text)
    marker = r"void @llvm\.lifetime\.(?:start|end)\.p\d+\("
    text = _replace(rf"(\ndeclare [^@\n]*{marker})", r"\1i64 immarg, ", text)
    return _replace(rf"({marker})(?=ptr)", r"\1i64 -1, ", text)


def _masked_alignments(text: str) -> str:
    """The alignment of a masked access moves from its pointer to an argument after that."""

    def moved(match: re.Match[str]) -> str:
        head, kind, rest = match.groups()
        end = closing(rest, 0)
        arguments = [rest[start:stop] for start, stop in items(rest, 1, end)]
        place = 0 if kind in ("load", "gather") else 1
        stated = _ALIGNMENT.search(arguments[place])
        alignment = "immarg" if head.startswith("\ndeclare") else stated[1] if stated else "1"
        arguments[place] = f"{_ALIGNMENT.sub('', arguments[place], 1)}, i32 {alignment}"
        return f"{head}({', '.join(arguments)}{rest[end:]}"

    return _replace(
        r"(\n[^@\n]*@llvm\.masked\.(load|store|gather|scatter)\.[\w.]+)(\(.*)", moved, text
    )


_NOVELTIES: tuple[tuple[int, Callable[[str], str]], ...] = (
    (22, _lifetime_sizes),
    (22, _masked_alignments),
    (22, _reserved_frame_pointer),
    (22, partial(_merge_locations, "target_mem", "inaccessiblemem")),
    (22, partial(_without_attribute, "nocreateundeforpoison")),
    (22, partial(_without_debug_fields, "dataSize")),
    (22, partial(_replace, " ptrtoaddr ", " ptrtoint ")),
    (22, partial(_replace, r"@llvm\.(vector\.partial\.reduce\.add)", r"@llvm.experimental.\1")),
    (21, partial(_merge_locations, "errnomem", "")),
    (21, partial(_replace, r" captures\(none\)", " nocapture")),
    (21, partial(_replace, r" captures\([^)]*\)", "")),
    (21, partial(_without_attribute, "dead_on_return")),
    (21, partial(_without_debug_fields, "keyInstructions|atomGroup|atomRank")),
    (21, partial(_without_debug_fields, "isArtificial|coroSuspendIdx")),
    (21, partial(_replace, r"(!DILabel\(.*, line: \d+), column: \d+", r"\1")),
    (21, partial(_replace, r"@llvm\.thread\.pointer\.p0\(", "@llvm.thread.pointer(")),
    (20, partial(_replace, " icmp samesign ", " icmp ")),
    (
        20,
        partial(
            _replace, r"( fptrunc| fpext)(?: (?:fast|reassoc|n[a-z]+|arcp|contract|afn))+", r"\1"
        ),
    ),
    (20, partial(_replace, r"@llvm\.stepvector\.", "@llvm.experimental.stepvector.")),
)
"""The version that brought each new spelling, and how to do without it. The newest come first."""
