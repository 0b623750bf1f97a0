"""Guessing which phis and allocas of two functions correspond, from the code around them."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence

from eqcombine.frontend import ops
from eqcombine.frontend.ir import Instruction
from eqcombine.frontend.values import Constant, Value
from eqcombine.verifier.loops import Loop

_MAX_NEIGHBOURS = 24
_MAX_APART = 40
"""In long lists, only the instructions at about the same place are compared."""


def ranked_pairs(
    olds: Sequence[Instruction],
    news: Sequence[Instruction],
    fits: Callable[[Instruction, Instruction], bool],
) -> list[tuple[Instruction, Instruction]]:
    """The pairs that fit, the likeliest first. Of equals, those that keep their order."""
    prints = {each: _fingerprint(each) for each in (*olds, *news)}
    scored = []
    for i, old in enumerate(olds):
        for j, new in enumerate(news):
            apart = abs(i / len(olds) - j / len(news))
            same_name = have_same_name(old, new)
            if (same_name or apart * len(news) <= _MAX_APART) and fits(old, new):
                shared, either = prints[old] & prints[new], prints[old] | prints[new]
                score = shared.total() / max(either.total(), 1) + same_name - apart / 8
                scored.append((-score, i, j))
    return [(olds[i], news[j]) for _, i, j in sorted(scored)]


def paired_loops(olds: list[Loop], news: list[Loop]) -> list[tuple[Loop, Loop]]:
    """Pairs loops by the names of their phis, or else by their order."""
    named = {phi.name: (phi, each) for each in news for phi in each.header.phis()}
    pairs = dict(zip(olds, news, strict=False)) if len(olds) == len(news) else {}
    for old in olds:
        for phi in old.header.phis():
            if phi.name in named and have_same_name(phi, named[phi.name][0]):
                pairs[old] = named[phi.name][1]
    return list(pairs.items())


def have_same_name(old: object, new: object) -> bool:
    """Passes keep the names of what they keep, but numbers shift."""
    if not (isinstance(old, Instruction) and isinstance(new, Instruction)):
        return False
    return old.name == new.name and not old.name[1:].isdigit()


def _fingerprint(root: Instruction) -> Counter[object]:
    features = Counter[object]()
    for user in _walk(root, lambda each: each.users if each.pure or each is root else ()):
        features["user", user.op, user.callee] += 1
        features.update(
            arg for arg in user.args if isinstance(arg, Constant) and user.op != ops.PHI
        )
    for operand in _walk(root, lambda each: each.args if each.pure else ()):
        features["operand", operand.op, operand.callee] += 1
    features.update(("direct", user.op, user.callee, user.args.index(root)) for user in root.users)
    return features


def _walk(root: Instruction, step: Callable[[Instruction], Iterable[Value]]) -> list[Instruction]:
    found = [root]
    for each in found:
        for other in step(each):
            if len(found) > _MAX_NEIGHBOURS:
                return found[1:]
            if isinstance(other, Instruction) and other not in found:
                found.append(other)
    return found[1:]
