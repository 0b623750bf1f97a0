"""Comparing the text of two modules, which number their metadata and attributes differently."""

import re

from eqcombine.frontend.context import Context
from eqcombine.frontend.ir import Function, Instruction
from eqcombine.frontend.module import Module
from eqcombine.frontend.syntax import DEBUG_INFO, METADATA_KIND, NAME
from eqcombine.frontend.types import UNKNOWN
from eqcombine.frontend.values import Value
from eqcombine.verifier.understood import HARMLESS

_HOLE = "\0"
_NUMBERED = re.compile(r'"[^"]*"|([!#]\d+)')
_LABEL = re.compile(rf'("[^"]*")|(label) %{NAME}')
_ATTACHED = re.compile(rf'("[^"]*")|,? !(?!\d){METADATA_KIND} !\d+')
_HARMLESS = re.compile(rf'("[^"]*")|,? !(?:{"|".join(sorted(HARMLESS))}) !\d+')


def without_metadata(text: str) -> str:
    return _ATTACHED.sub(r"\1", text) if " !" in text else text


def template(instruction: Instruction) -> str:
    """Its text without its name, its labels and its metadata, and with holes for its operands."""
    text, parts = instruction.text, []
    start = len(f"  {instruction.name} = " if instruction.name else "  ")
    for begin, end in sorted(span for span in instruction.spans if span):
        parts.append(text[start:begin])
        start = end
    text = without_metadata(_HOLE.join([*parts, text[start:]]))
    return _LABEL.sub(r"\1\2", text) if "label" in text else text


def spelled_out(text: str, context: Context) -> str:
    """With each attribute group and metadata node in place of its number.

    A distinct node keeps its number too, since only that tells it from another.
    """

    def spelled(match: re.Match[str]) -> str:
        definition = context.definitions.get(match[1], match[0])
        return f"{match[0]} {definition}" if definition.startswith("distinct") else definition

    return _NUMBERED.sub(spelled, text)


class Texts:
    """A distinct node of one module is the same as at most one node of the other."""

    def __init__(self, old: Module, new: Module) -> None:
        self._old, self._new = old, new
        self._partners: dict[tuple[bool, str], str] = {}
        self._nodes: set[tuple[str, str]] = set()
        """The pairs of numbers that are known to be the same."""
        self._symbols: dict[str, bool] = {}

    def same(self, old: str, new: str) -> bool:
        pending, assumed = [(old, new)], set()
        for before, after in pending:
            olds, news = _NUMBERED.split(before), _NUMBERED.split(after)
            if _unnumbered(before) != _unnumbered(after):
                return False
            for pair in zip(olds[1::2], news[1::2], strict=True):
                if pair[0] and pair not in self._nodes and pair not in assumed:
                    texts = self._definitions(*pair)
                    if texts[0].startswith(DEBUG_INFO) and texts[1].startswith(DEBUG_INFO):
                        continue
                    if texts[0].startswith("distinct") and not self._pair(*pair):
                        return False
                    assumed.add(pair)
                    pending.append(texts)
        self._nodes |= assumed
        return True

    def _definitions(self, old: str, new: str) -> tuple[str, str]:
        olds, news = self._old.context.definitions, self._new.context.definitions
        return olds.get(old, ""), news.get(new, "")

    def _pair(self, old: str, new: str) -> bool:
        partner = self._partners.setdefault
        return partner((False, old), new) == new and partner((True, new), old) == old

    def differing(self, old: str, new: str) -> str:
        """A type or global that both definitions can reach, and that the modules disagree on."""
        if self._old.context.datalayout != self._new.context.datalayout:
            return "the data layout"
        for module, text in (self._old, old), (self._new, new):
            for name in module.context_of(text).definitions:
                if name[0] in "%@" and name not in self._symbols:
                    before, after = map(_interface, self._definitions(name, name))
                    absent = not (before and after) and (name[0] == "%" or module is self._old)
                    builtin = name.startswith("@llvm.") and not before
                    self._symbols[name] = absent or builtin or self.same(before, after)
                if not self._symbols.get(name, True):
                    return name
        return ""

    def same_header(self, old: str, new: str) -> bool:
        return self.same(*(_interface(each[: each.index("\n")]) for each in (old, new)))

    def operands(self, old: Instruction, new: Instruction, tgt: Function) -> list[Value] | None:
        """What `new` has for each operand of `old`, if it is otherwise the same instruction."""
        pattern, theirs = template(old), template(new)
        if len(old.args) == len(new.args):
            return new.args if self.same(pattern, theirs) else None
        # Text that is not modelled lists only its local operands, and one may now be a constant.
        if None in old.spans or None in new.spans:
            return None
        holes = "(.+?)".join(re.escape(part) for part in _unnumbered(pattern).split(_HOLE))
        match = re.fullmatch(holes, _unnumbered(theirs), re.DOTALL)
        if not match or not self.same(*(" ".join(_references(t)) for t in (pattern, theirs))):
            return None
        listed, operands = iter(new.args), []
        for arg, text in zip(old.args, match.groups(), strict=True):
            if text != _HOLE and (arg.type is UNKNOWN or not re.fullmatch(r"[-\w@.]+", text)):
                return None
            operands.append(next(listed) if text == _HOLE else tgt.context.constant(arg.type, text))
        return operands

    def promises_no_more(self, old: Instruction, new: Instruction) -> bool:
        """Whether `old` has all the metadata of `new` that matters."""
        theirs = old.metadata
        return all(
            kind in HARMLESS or (kind in theirs and self.same(theirs[kind], node))
            for kind, node in new.metadata.items()
        )


def _unnumbered(text: str) -> str:
    return _NUMBERED.sub(lambda match: match[0][0] if match[1] else match[0], text)


def _references(text: str) -> list[str]:
    return [each for each in _NUMBERED.findall(text) if each]


def _interface(definition: str) -> str:
    """Without harmless metadata, and for a function without the names of its arguments."""
    text = _HARMLESS.sub(r"\1", definition) if " !" in definition else definition
    return re.sub(rf" %{NAME}(?=[,)])", "", text) if "define " in text[:20] else text
