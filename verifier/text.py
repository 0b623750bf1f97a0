"""Comparing the text of two modules, which number their metadata and attributes differently."""

import re
from collections import ChainMap
from collections.abc import MutableMapping

from eqcombine.frontend.context import Context
from eqcombine.frontend.ir import Function, Instruction, Local
from eqcombine.frontend.syntax import METADATA_KIND, NAME
from eqcombine.frontend.types import UNKNOWN
from eqcombine.frontend.values import Value
from eqcombine.verifier.understood import HARMLESS

_HOLE = "\0"
_MAX_QUOTED = 120
_NUMBERED = re.compile(r'"[^"]*"|([!#]\d+)')
_ALIGNED = re.compile(r"(.*), align (\d+)((?:, !.*)?)", re.DOTALL)
_REPLACEABLE = re.compile(r"(?:extern|weak|linkonce|common|available|interposable|de)|.*, section ")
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


def quoted(value: Local) -> str:
    """How a message names an instruction or an argument."""
    text = " ".join(without_metadata(value.text).split())
    if len(text) > _MAX_QUOTED:
        text = text[: _MAX_QUOTED - 3] + "..."
    return (
        f"`{text}` in block {value.block.name}" if isinstance(value, Instruction) else f"`{text}`"
    )


def spelled_out(text: str, context: Context) -> str:
    """With each attribute group and metadata node in place of its number.

    A distinct node keeps its number too, since only that tells it from another.
    """

    def spelled(match: re.Match[str]) -> str:
        definition = context.definitions.get(match[1], match[0])
        return f"{match[0]} {definition}" if definition.startswith("distinct") else definition

    return _NUMBERED.sub(spelled, text)


class Texts:
    """Compares text from two modules by what its metadata and attribute numbers stand for.

    A distinct node of one module is the same as at most one node of the other.
    """

    def __init__(self, old: Context, new: Context) -> None:
        self._old, self._new = old, new
        self._partners: dict[tuple[bool, str], str] = {}
        self._nodes: set[tuple[str, str]] = set()
        """The pairs of numbers that are known to be the same."""

    def same(self, old: str, new: str) -> bool:
        pending, assumed, partners = [(old, new)], set(), ChainMap({}, self._partners)
        for before, after in pending:
            olds, news = _NUMBERED.split(before), _NUMBERED.split(after)
            if _unnumbered(before) != _unnumbered(after):
                return False
            for pair in zip(olds[1::2], news[1::2], strict=True):
                if pair[0] and pair not in self._nodes and pair not in assumed:
                    texts = self._definitions(*pair)
                    if texts[0].startswith("distinct") and not _pair(partners, *pair):
                        return False
                    assumed.add(pair)
                    pending.append(texts)
        self._nodes |= assumed
        self._partners |= partners.maps[0]
        return True

    def _definitions(self, old: str, new: str) -> tuple[str, str]:
        olds, news = self._old.definitions, self._new.definitions
        return olds.get(old, ""), news.get(new, "")

    def partner(self, old: str) -> str | None:
        """The target's node for a distinct one of the source, if they have been compared."""
        return self._partners.get((False, old))

    def differing(self, own: str) -> str:
        """A type or global that the modules disagree on, other than the function's `own` name."""
        if self._old.datalayout != self._new.datalayout:
            return "the data layout"
        names = (each for each in self._old.definitions if each[0] in "%@" and each != own)
        return next((each for each in names if not self._is_declared_alike(each)), "")

    def _is_declared_alike(self, name: str) -> bool:
        """What only one module has, the other function cannot use. A variable that the target
        defines may be more aligned, since the source might have been given that address."""
        before, after = self._definitions(name, name)
        if not (before and after) or (before == after and not _NUMBERED.search(before)):
            return True
        olds, news = _ALIGNED.fullmatch(interface(before)), _ALIGNED.fullmatch(interface(after))
        if olds and news and int(olds[2]) < int(news[2]) and not _REPLACEABLE.match(after):
            return self.same(olds[1] + olds[3], news[1] + news[3])
        return self.same(interface(before), interface(after))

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


def _pair(partners: MutableMapping[tuple[bool, str], str], old: str, new: str) -> bool:
    return (
        partners.setdefault((False, old), new) == new
        and partners.setdefault((True, new), old) == old
    )


def _unnumbered(text: str) -> str:
    return _NUMBERED.sub(lambda match: match[0][0] if match[1] else match[0], text)


def _references(text: str) -> list[str]:
    return [each for each in _NUMBERED.findall(text) if each]


def interface(definition: str) -> str:
    """A definition without its harmless metadata, and without the names of any arguments."""
    text = _HARMLESS.sub(r"\1", definition) if " !" in definition else definition
    return re.sub(rf" %{NAME}(?=[,)])", "", text) if "define " in text[:20] else text
