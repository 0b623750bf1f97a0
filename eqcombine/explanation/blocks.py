"""The blocks that a change to control flow touched, as they were and as they became."""

from collections.abc import Iterator, Mapping
from itertools import groupby
from typing import NamedTuple

from eqcombine.frontend.ir import Block, Function, Instruction
from eqcombine.terminal import counted

_MAX_UNCHANGED = 3
"""A longer run of instructions that the change left alone is only counted."""


class BlockText(NamedTuple):
    label: str
    lines: Mapping[Instruction, str]
    successors: tuple[Block, ...]


Blocks = Mapping[Block, BlockText]


def block_texts(function: Function, lines: Mapping[Instruction, str]) -> Blocks:
    """The text of the entry, and of each block that has a predecessor."""
    return {
        block: BlockText(
            block.name[1:], {x: lines[x] for x in block if x in lines}, tuple(block.successors)
        )
        for block in function.blocks
        if block.predecessors or block is function.blocks[0]
    }


def changes_control_flow(before: Blocks, after: Blocks) -> bool:
    """Whether a block or an edge came or went, or an instruction moved to another block."""
    if before.keys() != after.keys():
        return True
    homes = {each: block for block, text in before.items() for each in text.lines}
    return any(
        text.successors != before[block].successors
        or any(homes.get(each, block) is not block for each in text.lines)
        for block, text in after.items()
    )


def differing_blocks(own: Blocks, other: Blocks) -> Iterator[str]:
    """The lines of each block of `own` that `other` lacks, or has with other code."""
    everywhere = {pair for text in other.values() for pair in text.lines.items()}
    for block, text in own.items():
        if other.get(block) != text:
            yield f"{text.label}:"
            *body, (_, terminator) = text.lines.items()
            for is_unchanged, run in groupby(body, everywhere.__contains__):
                lines = [line for _, line in run]
                if is_unchanged and len(lines) > _MAX_UNCHANGED:
                    lines[1:-1] = [f"; {counted(len(lines) - 2, 'instruction')}"]
                yield from (f"  {line}" for line in lines)
            yield f"  {terminator}"
