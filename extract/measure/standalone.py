"""A module that holds one function, and compiles it as its own module would."""

import re

from eqcombine.extract.measure.machine import Machine
from eqcombine.frontend.context import Context
from eqcombine.frontend.module import function_symbol
from eqcombine.frontend.syntax import NAME, QUOTED, closing, item_end

_LOCAL = {"private", "internal"}
_LINKAGE = _LOCAL | {
    "available_externally", "linkonce", "linkonce_odr", "weak", "weak_odr", "common", "appending",
    "external", "interposable",
}  # fmt: skip
_GLOBAL = re.compile(r"(.*?)\b(global|constant|alias|ifunc) ")
_KEPT_OF_GLOBAL = re.compile(r', (?:section "[^"]*"|align \d+|code_model "[^"]*")')
_KEPT_OF_FUNCTION = re.compile(r'"[^"]*"|( (?:(?:local_)?unnamed_addr|addrspace\(\d+\)|#\d+))')
_COMDAT = re.compile(rf'"[^"]*"|( comdat(?:\(\${NAME}\))?(?= ))')
_DEBUG_RECORD = re.compile(r"\n    #dbg_.*")
_METADATA = re.compile(r'"[^"]*"|(,? ![\w.]+ )?(!\d+)')
_NODE = re.compile(r"!\d+")
_ASSEMBLY = re.compile(r'( asm (?:[a-z]+ )*)"[^"]*"')
_MODULE_ASSEMBLY = re.compile(r"^module asm .*\n", re.MULTILINE)
_SYMBOL = re.compile(rf"@{NAME}")

_MAX_INITIALIZER = 2000
"""Characters. The code generator folds reads of short constants, such as a copy of a string."""


class Standalone:
    """Wraps any version of one function. All else is only declared, and debug info is left out.

    What the outliner does depends on the rest of the module, so it is switched off.
    """

    def __init__(self, definition: str, context: Context, machine: Machine) -> None:
        self._context = context
        self._symbol = function_symbol(definition)[0]
        lines = [
            f'target datalayout = "{context.datalayout}"',
            f'target triple = "{machine.triple}"',
            f"!llvm.module.flags = !{{{', '.join(self._flag_names(machine))}}}",
            *map("{} = {}".format, self._flag_names(machine), machine.flags),
        ]
        # Types come first, since a constant of a type needs its body. Numbers must rise.
        for name in sorted(context.definitions, key=_declaration_order):
            if name != self._symbol and name[0] in "%@#!":
                lines.append(self._entity(name, context.definitions[name]))
        self._rest = "\n".join(lines)

    def around(self, definition: str) -> str:
        header, body = definition.split("\n", 1)
        header = _COMDAT.sub(lambda match: "" if match[1] else match[0], header)
        text = f"{header}\n{without_assembly(body)}"
        return f"{self._rest}\n{self._without_debug_info(_DEBUG_RECORD.sub('', text))}\n"

    def _flag_names(self, machine: Machine) -> list[str]:
        taken = [int(name[1:]) for name in self._context.definitions if name[0] == "!"]
        return [f"!{max(taken, default=0) + 1 + place}" for place in range(len(machine.flags))]

    def _entity(self, name: str, text: str) -> str:
        if name[0] == "#":
            return f'attributes {name} = {{ {text} "nooutline" }}'
        if name[0] == "!":
            return f"{name} = {self._without_debug_info(text)}"
        if name[0] == "%":
            return f"{name} = {text}"
        text = text.removeprefix("interposable ")
        if text.startswith(("declare ", "define ")):
            return _declared_function(self._without_debug_info(text))
        return f"{name} = {self._declared_global(text)}"

    def _declared_global(self, text: str) -> str:
        head = _GLOBAL.match(text)
        assert head
        words, kind = _without_linkage(head[1]), head[2]
        if kind in ("alias", "ifunc"):
            return f"external {words}global i8"
        end = item_end(text, head.end())
        typed, kept = text[head.end() : end], "".join(_KEPT_OF_GLOBAL.findall(text, end))
        type_end = self._context.type_at(text, head.end())[1]
        symbols = set(_SYMBOL.findall(QUOTED.sub('""', typed)))
        if f"blockaddress({self._symbol}," in typed and symbols <= {self._symbol, '@""'}:
            return f"{words}{kind} {typed}{kept}"  # It marks the blocks whose address is taken.
        if kind == "constant" and type_end < end < _MAX_INITIALIZER and not symbols:
            return f"available_externally {words}constant {typed}{kept}"
        linkage = "" if "extern_weak" in words else "external "
        return f"{linkage}{words}{kind} {text[head.end() : type_end]}{kept}"

    def _without_debug_info(self, text: str) -> str:
        """The context lacks the nodes of debug info. Attachments go, and operands become empty."""

        def kept(match: re.Match[str]) -> str:
            if not match[2] or match[2] in self._context.definitions:
                return match[0]
            return "" if match[1] else '!{!"debug info"}'

        complete = all(map(self._context.definitions.__contains__, _NODE.findall(text)))
        return text if complete else _METADATA.sub(kept, text)


def without_assembly(text: str) -> str:
    """llvmlite has no assembler for other targets, and the same assembly is in every candidate."""
    if "asm " not in text:
        return text
    return _ASSEMBLY.sub(r'\1""', _MODULE_ASSEMBLY.sub("", text))


def _declaration_order(name: str) -> tuple[bool, int]:
    return name[0] != "%", int(name[1:]) if name[1:].isdigit() else -1


def _declared_function(header: str) -> str:
    if header.startswith("declare "):
        return header
    symbol, start = function_symbol(header)
    end = closing(header, start) + 1
    before = _without_linkage(header[len("define ") : start - len(symbol)])
    after = "".join(_KEPT_OF_FUNCTION.findall(header, end))
    return f"declare {before}{symbol}{header[start:end]}{after}"


def _without_linkage(words: str) -> str:
    """LLVM does not print `dso_local` where the linkage implies it."""
    first, _, rest = words.partition(" ")
    if first not in _LINKAGE:
        return words
    return f"dso_local {rest}" if first in _LOCAL else rest
