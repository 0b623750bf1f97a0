"""The metadata attached to an instruction, and the branch weights among it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from eqcombine.frontend.context import Context
from eqcombine.frontend.syntax import METADATA_KIND

Metadata = Mapping[str, str]
"""The node of each kind, as `{"prof": "!7"}`. A node that we made is inline: `"!{}"`."""
NO_METADATA: Metadata = {}

_ATTACHMENT = re.compile(rf', !({METADATA_KIND}) (!\d+|!\{{[^}}]*\}}|!DILocation\([^)]*\))|"[^"]*"')
_BODY = re.compile(rf'(?:[^",;]++|"[^"]*"|,(?! !{METADATA_KIND} !))*')
_NUMBER = re.compile(r"\bi\d+ (-?\d+|true|false)")
_MAX_WEIGHT = 2**32 - 1


def read_metadata(text: str) -> Metadata:
    """The attachments in the text of an instruction."""
    return {kind: node for kind, node in _ATTACHMENT.findall(text) if kind}


def without_attachments(text: str) -> str:
    """The text of an instruction, up to its metadata or its comment."""
    body = _BODY.match(text)
    assert body
    return body[0].rstrip()


def spell_metadata(metadata: Metadata) -> str:
    return "".join([f", !{kind} {node}" for kind, node in metadata.items()])


def only(metadata: Metadata, *kinds: str) -> Metadata:
    return {kind: metadata[kind] for kind in kinds if kind in metadata}


def numbers(node: str, context: Context) -> list[int]:
    """The integers that a node lists."""
    words = _NUMBER.findall(context.definitions.get(node, node))
    return [int(word == "true") if word.isalpha() else int(word) for word in words]


@dataclass(frozen=True, slots=True)
class Weights:
    """The `!prof` of a branch, switch or select: an unsigned count for each successor or arm."""

    counts: tuple[int, ...]
    expected: bool = False
    """Whether they come from `llvm.expect` and not from a run."""

    def node(self) -> str:
        """As an inline node. Counts are scaled to fit 32 bits, and only zero becomes zero."""
        largest = max(*self.counts, _MAX_WEIGHT)
        scaled = (max(count * _MAX_WEIGHT // largest, min(count, 1)) for count in self.counts)
        marker = '!"expected", ' * self.expected
        return f'!{{!"branch_weights", {marker}{", ".join(f"i32 {each}" for each in scaled)}}}'


def read_weights(node: str, context: Context) -> Weights | None:
    """None where the node is no evidence, which includes all zeros."""
    text = context.definitions.get(node, node)
    counts = tuple(count & _MAX_WEIGHT for count in numbers(node, context))
    if '!"branch_weights"' not in text or not any(counts):
        return None
    return Weights(counts, '!"expected"' in text)
