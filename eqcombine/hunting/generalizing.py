"""An example as a rule for every width and, where that is true, for every constant."""

from collections.abc import Callable, Iterator
from itertools import permutations
from typing import NamedTuple

from eqcombine.egraph.canonical import SIGNATURES, Canonical
from eqcombine.egraph.language.soundness import require_sound
from eqcombine.egraph.language.statements import RuleError
from eqcombine.frontend import ops
from eqcombine.frontend.semantics.dag import cone
from eqcombine.frontend.semantics.operations import OPERATIONS
from eqcombine.frontend.semantics.render import input_name
from eqcombine.frontend.types import Kind, Type, signed
from eqcombine.hunting.example import Example

_INFIX = {
    ops.ADD: "+", ops.SUB: "-", ops.MUL: "*", ops.SHL: "<<", ops.LSHR: ">>", ops.AND: "&",
    ops.OR: "|", ops.XOR: "^", ops.UDIV: "/", ops.UREM: "%", ops.EQ: "==", ops.ULT: "<",
}  # fmt: skip
_OF_ONE: dict[str, Callable[[int], int]] = {
    "{}": lambda a: a,
    "(-{})": lambda a: -a,
    "(~{})": lambda a: ~a,
    "({} + 1)": lambda a: a + 1,
    "({} - 1)": lambda a: a - 1,
}
_OF_TWO: dict[str, Callable[[int, int], int]] = {
    "({} + {})": lambda a, b: a + b,
    "({} - {})": lambda a, b: a - b,
    "({} * {})": lambda a, b: a * b,
    "({} ^ {})": lambda a, b: a ^ b,
    "({} & {})": lambda a, b: a & b,
    "({} | {})": lambda a, b: a | b,
    "({} << {})": lambda a, b: a << min(b, 512),
    "({} >> {})": lambda a, b: a >> min(b, 512),
}
"""How a constant of the result may follow from those of the pattern."""
_SYMBOLS = "CDEFGH"
_MAX_NODES = 24
_WITHOUT_SIGNATURE = (ops.VAR, ops.CONST, ops.GEP, ops.WITHIN)
"""These have no signature, but a rule can spell each of them in another way."""


class Generalization(NamedTuple):
    rule: str = ""
    """It is proved, and has no name yet."""
    why_not: str = ""


NOT_ON_VALUES = Generalization(why_not="Rules rewrite values, and this changes blocks or memory.")


def generalize(example: Example) -> Generalization:
    query = example.query
    if len(query.nodes) > _MAX_NODES:
        return Generalization(why_not=f"It has more than {_MAX_NODES} operations and operands.")
    for node in query.nodes:
        if node.op not in _WITHOUT_SIGNATURE and not OPERATIONS[node.op].signature:
            return Generalization(why_not=f"Rules cannot spell `{node.op}`.")
    lowered = _Lowered(example)
    if why_not := lowered.obstacle():
        return Generalization(why_not=why_not)
    if rule := next(filter(_is_sound, _rules(lowered)), ""):
        return Generalization(rule)
    return Generalization(
        why_not="No rule for it was proved at every width: it depends on its widths, or on a range"
        " or a fact that we do not turn into a guard."
    )


def _is_sound(rule: str) -> bool:
    try:
        require_sound("found.rules", f"found: {rule}\n")
    except RuleError:
        return False
    return True


def _rules(lowered: "_Lowered") -> Iterator[str]:
    """Rules to try, with fewer and fewer of the constants made symbolic."""
    constants = lowered.constants[: len(_SYMBOLS)]
    unusual = [node for node in constants if lowered.number(node) not in (0, 1, -1)]
    choices = [constants, unusual, *([node] for node in unusual), []]
    yield from dict.fromkeys(lowered.rule(symbolic) for symbolic in choices)


class _Lowered:
    """An example in the e-graph's canonical form, which is the form that patterns must have."""

    def __init__(self, example: Example) -> None:
        query = example.query
        dag = self._dag = Canonical()
        self._names: dict[int, str] = {}
        self._flags: dict[int, list[str]] = {}
        self._guards: list[tuple[str, int]] = []
        places: list[int] = []
        inside = cone(query.nodes, query.old)
        for index, (op, type_, args, imm, flags, known) in enumerate(query.nodes):
            operands = tuple([places[arg] for arg in args])
            if op == ops.VAR:
                node = dag.leaf(type_)
                self._names[node] = input_name(len(self._names))
                if known and known.smin >= 0:
                    self._guards.append(("sge({}, 0)", node))
            elif op == ops.CONST:
                node = dag.constant(type_, imm)
            elif op == ops.WITHIN:
                node = operands[0]
                if dag.nodes[node].type.is_bool:
                    self._guards.append(("({})" if known and known.value else "not ({})", node))
            else:
                node = dag.lower(op, type_, operands, imm)
                if flags and index in inside and dag.nodes[node].op == op:
                    self._flags[node] = sorted(flag for flag in flags if flag.isalpha())
            places.append(node)
        self._old, self._new = places[query.old], places[query.new]
        self._pattern = cone(dag.nodes, self._old)
        # Some folds gain only because other code computes a part of the result anyway.
        made = set(cone(dag.nodes, self._new)) - set(self._pattern)
        self._guards += [("exists({})", places[x]) for x in example.used if places[x] in made]
        constants = (node for node in self._pattern if node in dag.values)
        self.constants = [node for node in constants if not dag.nodes[node].type.is_bool]

    def obstacle(self) -> str:
        """Why it cannot be written as a rule, if it cannot."""
        dag = self._dag
        if self._old == self._new:
            return "Its two sides are one pattern to the rules, as two spellings of an address are."
        for node in cone(dag.nodes, self._old, self._new, *(node for _, node in self._guards)):
            op, type_ = dag.nodes[node][:2]
            if op == ops.CONST and (node not in dag.values or type_.kind is not Kind.INT):
                return f"It has a constant of type {type_}, which we do not turn into a pattern."
            if op not in (ops.CONST, *SIGNATURES) and node not in self._names:
                return f"Rules cannot spell `{op}`."
        return ""

    def number(self, node: int) -> int:
        return signed(self._dag.values[node], self._dag.nodes[node].type.bits)

    def rule(self, symbolic: list[int]) -> str:
        symbols = dict(zip(symbolic, _SYMBOLS, strict=False))
        left = _bare(self._spell(self._old, symbols, on_left=True))
        right = _bare(self._spell(self._new, symbols))
        guards = [text.format(_bare(self._spell(node, symbols))) for text, node in self._guards]
        return f"{left} => {right}  if {' and '.join(guards)}" if guards else f"{left} => {right}"

    def _spell(self, node: int, symbols: dict[int, str], on_left: bool = False) -> str:
        """Only the left side states flags and types."""
        op, type_, args = self._dag.nodes[node][:3]
        if op == ops.VAR:
            name = self._names[node]
            return f"bool({name})" if on_left and type_.is_bool else name
        if op == ops.CONST:
            derived = node not in self._pattern and self._derived(node, symbols)
            return symbols.get(node) or derived or _literal(type_, self.number(node))
        operands = [self._spell(arg, symbols, on_left) for arg in args]
        if op in _INFIX:
            text = f"({operands[0]} {_INFIX[op]} {operands[1]})"
        elif op == ops.NOT:
            text = f"(~{operands[0]})"
        else:
            text = f"{op}({', '.join(map(_bare, operands))})"
        for flag in self._flags.get(node, ()) if on_left else ():
            text = f"{flag}({_bare(text)})"
        return text

    def _derived(self, node: int, symbols: dict[int, str]) -> str:
        values, type_ = self._dag.values, self._dag.nodes[node].type
        alike = [each for each in symbols if self._dag.nodes[each].type is type_]
        for templates, count in (_OF_ONE, 1), (_OF_TWO, 2):
            for template, compute in templates.items():
                for chosen in permutations(alike, count):
                    if compute(*(values[each] for each in chosen)) & type_.mask == values[node]:
                        return template.format(*(symbols[each] for each in chosen))
        return ""


def _literal(type_: Type, number: int) -> str:
    if type_.is_bool:
        return "true" if number else "false"
    limit = 1 << type_.bits - 1
    return {-limit: "SMIN", limit - 1: "SMAX"}.get(number, str(number))


def _bare(text: str) -> str:
    """Strip the parentheses that `_spell` puts around every infix operation."""
    return text[1:-1] if text[0] == "(" else text
