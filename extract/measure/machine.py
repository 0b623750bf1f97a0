"""What the real build will tell the code generator."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from eqcombine.extract.measure.codegen import Target
from eqcombine.frontend.context import Context
from eqcombine.frontend.module import Module

_TRIPLE = re.compile(r'^target triple = "(.*)"$', re.MULTILINE)
_NO_MACHINE_CODE = ("unknown", "nvptx", "amdgcn", "r600", "spir", "dxil", "bpf")
_FLAG_LIST = re.compile(r"^!llvm\.module\.flags = !\{(.*)\}$", re.MULTILINE)
_CODE_FLAG = re.compile(r'!\{i32 \d+, (!"[^"]*", (i\d+ -?\d+|!"[^"]*")|!"ProfileSummary", !\d+)\}')
_DEBUG_FLAG = re.compile(r'"(?:Debug Info Version|Dwarf Version|CodeView|debug-info-[^"]*)"')
_ABI = re.compile(r'!"target-abi", !"([^"]*)"')
_TOTAL_COUNT = re.compile(r'!"TotalCount", i64 (\d+)')
_NODE = re.compile(r"!\d+")
_OPERAND = re.compile(r'!"[^"]*"|(!\d+)')


@dataclass(frozen=True, slots=True)
class Machine:
    """The CPU and its features are attributes of each function, so they are not here."""

    triple: str
    flags: tuple[str, ...] = ()
    """The module flags, such as the PIC level and the code model, as metadata."""
    pic: bool = False
    level: int = 2
    """The code generator's `-O`."""

    @classmethod
    def of(cls, module: Module, level: int = 2) -> "Machine | None":
        """None if the module names no target, or one whose code another compiler takes further."""
        outline = module.text([""] * len(module.functions))
        triple = _TRIPLE.search(outline)
        if not triple or triple[1].startswith(_NO_MACHINE_CODE):
            return None
        listed, definitions = _FLAG_LIST.search(outline), module.context.definitions
        nodes = _NODE.findall(listed[1]) if listed else []
        flags = tuple(
            _spelled_out(node, definitions)
            for node in nodes
            if _CODE_FLAG.fullmatch(definitions[node]) and not _DEBUG_FLAG.search(definitions[node])
        )
        return cls(triple[1], flags, any('"PIC Level"' in flag for flag in flags), level)

    @property
    def target(self) -> Target:
        abi = _ABI.search(" ".join(self.flags))
        return Target(self.triple, abi[1] if abi else "", self.pic, self.level)

    @property
    def total_count(self) -> int:
        """The sum of the counters of the module's profile, or 0 if it has none."""
        stated = _TOTAL_COUNT.search(" ".join(self.flags))
        return int(stated[1]) if stated else 0

    @property
    def ties_functions(self) -> bool:
        """Whether a function's code depends on the others, by outlining or merged globals."""
        return not re.match(r"x86_64|i\d86|wasm", self.triple)


def size_mark(definition: str, context: Context, for_size: bool) -> str:
    """`minsize` or `optsize` if the function's goal is size, and otherwise nothing."""
    attributes = context.attributes(definition[: definition.index("\n")])
    if " minsize " in attributes:
        return "minsize"
    return "optsize" if for_size or " optsize " in attributes else ""


def _spelled_out(node: str, definitions: Mapping[str, str]) -> str:
    """The text of a node, with the nodes that it names in place of their numbers."""
    return _OPERAND.sub(
        lambda match: _spelled_out(match[1], definitions) if match[1] else match[0],
        definitions[node],
    )
