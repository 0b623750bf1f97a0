"""How many machine instructions a call executes, from LLVM's listing of the final code.

The listing gives the odds of each edge. LLVM takes them from the profile or from its heuristics,
and keeps them up to date as it splits, merges and copies blocks.
"""

import re
from dataclasses import dataclass, field
from functools import cache
from zlib import crc32

_BLOCK = re.compile(r"^  bb\.(\d+).*\n((?:(?:    .*|  )?\n)*)", re.MULTILINE)
_EDGE = re.compile(r"%bb\.(\d+)\(0x(\w+)\)")
_INSTRUCTION = re.compile(
    r"^  +(?:[^=:\n]*(?::\w+[^=:\n]*)*? = )?(?:[a-z-]+ )*([a-z0-9]{0,2}[A-Z]\w*)(.*)", re.MULTILINE
)
_ANNOTATION = re.compile(r" ::.*|killed |renamable |%bb\.\d+")
_FREE = re.compile(
    r"CFI_|DBG_|SEH_|END_|ARGUMENT|PSEUDO_PROBE|FAKE_USE|.*_LABEL|JUMP_?TABLE_|CONSTPOOL"
    r"|(?:KILL|IMPLICIT_DEF|BUNDLE|MEMBARRIER|BLOCK|LOOP|FALLTHROUGH_RETURN)$"
)
_JUMP = re.compile(r"(?:JMP_\d|B|tB|t2B|PseudoBR|BR)$")
_LEAVES = re.compile(r".*(?:_RET|TAILJMP|TCRETURN)")
_DEAR = re.compile(r".*(?:DIV|SQRT|REM[UW_]|REM$)")
_CALL = re.compile(r".*(?:CALL|TAIL|TCRETURN)|t?BL$")

_DEAR_COST = 10
"""A division or a square root."""
_LIBRARY_COST = 20
"""A call that the code generator made up, as for a copy or a wide division."""

_WHOLE = 1 << 31
_GUESSED_FROM_COMPARE = {0x30000000, 0x50000000}
"""LLVM guesses 3 to 5 from the form of a compare, which equal programs need not share."""
_LOOP_EXIT = 1 / 32
_MAX_TRIPS = 1 << 24
_CAUTION = 0.25
"""The power to which odds are raised for the cautious estimate: 31 to 1 becomes 7 to 3."""


@dataclass(frozen=True, slots=True)
class Executed:
    """Instructions for each call, with dear ones weighted."""

    likely: float
    cautious: float
    """If loops are short and rare paths are not so rare. A profile leaves no such doubt."""
    checksum: int
    """Of the instructions. Two listings that share it are taken to be the same code."""


@dataclass(slots=True)
class _Block:
    code: str
    cost: float = 0
    odds: dict[int, float] = field(default_factory=dict)
    jump: int | None = None
    """The target of a closing jump, which runs only if the branches before it are not taken."""
    may_return: bool = False
    """Whether it has a predicated return, for which the listing has no edge."""


def estimate(listing: str, profiled: bool) -> Executed:
    blocks = {int(number): _read_block(text) for number, text in _BLOCK.findall(listing)}
    for number, block in blocks.items():
        if block.may_return and block.odds:
            leaving = _LOOP_EXIT if _in_cycle(number, blocks) else 0.5
            block.odds = {to: odds * (1 - leaving) for to, odds in block.odds.items()}
            block.odds[-1] = leaving
    likely = _expected_cost(blocks, 1)
    cautious = likely if profiled else _expected_cost(blocks, _CAUTION)
    code = _ANNOTATION.sub("", "\n".join(block.code for block in blocks.values()))
    return Executed(likely, cautious, crc32(code.encode()))


def _read_block(text: str) -> _Block:
    instructions = _INSTRUCTION.findall(text)
    block = _Block("\n".join(map("".join, instructions)))
    edges = [(int(to), int(odds, 16)) for to, odds in _EDGE.findall(text)]
    guessed = {odds for _, odds in edges} == _GUESSED_FROM_COMPARE
    for to, odds in edges:
        block.odds[to] = block.odds.get(to, 0) + (0.5 if guessed else max(odds, 1) / _WHOLE)
    for opcode, operands in instructions:
        cost, jumps, leaves = _meaning(opcode, " &" in operands)
        if jumps and operands.startswith(" %bb."):
            block.jump = int(operands[5:].partition(",")[0])
        else:
            block.cost += cost
            block.may_return |= leaves
    return block


@cache
def _meaning(opcode: str, names_library: bool) -> tuple[int, bool, bool]:
    """Its cost, whether it jumps, and whether it leaves the function."""
    cost = _LIBRARY_COST if names_library and _CALL.match(opcode) else 1
    cost = 0 if _FREE.match(opcode) else _DEAR_COST if _DEAR.match(opcode) else cost
    return cost, bool(_JUMP.match(opcode)), bool(_LEAVES.match(opcode))


def _in_cycle(start: int, blocks: dict[int, _Block]) -> bool:
    seen, pending = {-1}, list(blocks[start].odds)
    while pending:
        if (number := pending.pop()) not in seen:
            seen.add(number)
            pending += blocks[number].odds
    return start in seen


def _expected_cost(blocks: dict[int, _Block], power: float) -> float:
    """Solves "a block's total is its cost plus its successors' totals, by their odds".

    Blocks are eliminated from the last to the first, which keeps the equations sparse.
    """
    costs: dict[int, float] = {}
    onward: dict[int, dict[int, float]] = {}
    sources: dict[int, dict[int, None]] = {number: {} for number in blocks}
    for number, block in blocks.items():
        weights = {to: odds**power for to, odds in block.odds.items()}
        total = sum(weights.values())
        onward[number] = {to: weight / total for to, weight in weights.items() if to in blocks}
        costs[number] = block.cost + (
            0 if block.jump is None else onward[number].get(block.jump, 1)
        )
        for to in onward[number]:
            sources[to][number] = None
    cost = 0.0
    for number in reversed(blocks):
        ways = onward.pop(number)
        trips = 1 / max(1 - ways.pop(number, 0), 1 / _MAX_TRIPS)
        cost = costs[number] * trips
        for source in filter(onward.__contains__, sources[number]):
            odds = onward[source].pop(number)
            costs[source] += odds * cost
            for to, chance in ways.items():
                onward[source][to] = onward[source].get(to, 0) + odds * chance * trips
                sources[to][source] = None
    return float(f"{cost:.7g}")  # so that the order of the blocks does not show in the last digits
