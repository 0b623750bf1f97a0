"""An example as a rule for every width and, where that is true, for every constant."""

from collections.abc import Callable, Iterator, Sequence
from itertools import permutations

from eqcombine.egraph.canonical import Canonical
from eqcombine.egraph.language.soundness import require_sound
from eqcombine.egraph.language.statements import RuleError
from eqcombine.egraph.saturation.schema import SIGNATURES
from eqcombine.frontend.semantics.dag import Claim, cone
from eqcombine.frontend.semantics.operations import OPERATIONS
from eqcombine.frontend.semantics.render import input_name
from eqcombine.frontend.types import Kind, Type, signed
from eqcombine.hunting.example import Example

_INFIX = {
    "add": "+", "sub": "-", "mul": "*", "shl": "<<", "lshr": ">>", "and": "&", "or": "|",
    "xor": "^", "udiv": "/", "urem": "%", "eq": "==", "ult": "<",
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
_MAX_ROWS = 24


def generalize(examples: Sequence[Example]) -> list[str]:
    """For each, a proved rule without its name, or nothing."""
    return [next(filter(_is_sound, _rules(example.claim)), "") for example in examples]


def _is_sound(rule: str) -> bool:
    try:
        require_sound("found.rules", f"found: {rule}\n")
    except RuleError:
        return False
    return True


def _rules(claim: Claim) -> Iterator[str]:
    """The most general first."""
    spellable = all(
        row.op in ("var", "const", "gep", "within") or OPERATIONS[row.op].signature
        for row in claim.rows
    )
    if not spellable or len(claim.rows) > _MAX_ROWS:
        return
    lowered = _Lowered(claim)
    if not lowered.is_spellable:
        return
    constants = lowered.constants[: len(_SYMBOLS)]
    unusual = [row for row in constants if lowered.number(row) not in (0, 1, -1)]
    choices = [constants, unusual, *([row] for row in unusual), []]
    yield from dict.fromkeys(lowered.rule(symbolic) for symbolic in choices)


class _Lowered:
    """A claim in the spelling of loaded code, which patterns must have."""

    def __init__(self, claim: Claim) -> None:
        dag = self._dag = Canonical()
        self._names: dict[int, str] = {}
        self._flags: dict[int, list[str]] = {}
        self._guards: list[tuple[str, int]] = []
        places: list[int] = []
        inside = cone(claim.rows, claim.old)
        for index, (op, type_, args, imm, flags) in enumerate(claim.rows):
            operands = tuple([places[arg] for arg in args])
            if op == "var":
                row = dag.leaf(type_)
                self._names[row] = input_name(len(self._names))
                if imm[1] and imm[1].smin >= 0:
                    self._guards.append(("sge({}, 0)", row))
            elif op == "const":
                row = dag.constant(type_, imm)
            elif op == "within":
                row = operands[0]
                if dag.rows[row].type.is_bool:
                    self._guards.append(("{}" if imm.value else "not {}", row))
            else:
                row = dag.lower(op, type_, operands, imm)
                if flags and index in inside and dag.rows[row].op == op:
                    self._flags[row] = sorted(flag for flag in flags if flag.isalpha())
            places.append(row)
        self._old, self._new = places[claim.old], places[claim.new]
        self._pattern = cone(dag.rows, self._old)
        self.constants = [
            row for row in self._pattern if row in dag.values and not dag.rows[row].type.is_bool
        ]

    @property
    def is_spellable(self) -> bool:
        """Two spellings of one address are the same pattern, and so no rule."""
        dag = self._dag
        return self._old != self._new and all(
            row in self._names
            or dag.rows[row].op in SIGNATURES
            or (row in dag.values and dag.rows[row].type.kind is Kind.INT)
            for row in cone(dag.rows, self._old, self._new, *(row for _, row in self._guards))
        )

    def number(self, row: int) -> int:
        return signed(self._dag.values[row], self._dag.rows[row].type.bits)

    def rule(self, symbolic: list[int]) -> str:
        symbols = dict(zip(symbolic, _SYMBOLS, strict=False))
        left = _bare(self._spell(self._old, symbols, on_left=True))
        right = _bare(self._spell(self._new, symbols))
        guards = [form.format(self._spell(row, symbols)) for form, row in self._guards]
        return f"{left} => {right}  if {' and '.join(guards)}" if guards else f"{left} => {right}"

    def _spell(self, row: int, symbols: dict[int, str], on_left: bool = False) -> str:
        """Only the left side states flags and types."""
        op, type_, args, _, _ = self._dag.rows[row]
        if op == "var":
            name = self._names[row]
            return f"bool({name})" if on_left and type_.is_bool else name
        if op == "const":
            derived = row not in self._pattern and self._derived(row, symbols)
            return symbols.get(row) or derived or _literal(type_, self.number(row))
        operands = [self._spell(arg, symbols, on_left) for arg in args]
        if op in _INFIX:
            text = f"({operands[0]} {_INFIX[op]} {operands[1]})"
        elif op == "not":
            text = f"(~{operands[0]})"
        else:
            text = f"{op}({', '.join(map(_bare, operands))})"
        for flag in self._flags.get(row, ()) if on_left else ():
            text = f"{flag}({_bare(text)})"
        return text

    def _derived(self, row: int, symbols: dict[int, str]) -> str:
        values, type_ = self._dag.values, self._dag.rows[row].type
        alike = [each for each in symbols if self._dag.rows[each].type is type_]
        for forms, count in (_OF_ONE, 1), (_OF_TWO, 2):
            for form, compute in forms.items():
                for chosen in permutations(alike, count):
                    if compute(*(values[each] for each in chosen)) & type_.mask == values[row]:
                        return form.format(*(symbols[each] for each in chosen))
        return ""


def _literal(type_: Type, number: int) -> str:
    if type_.is_bool:
        return "true" if number else "false"
    limit = 1 << type_.bits - 1
    return {-limit: "SMIN", limit - 1: "SMAX"}.get(number, str(number))


def _bare(text: str) -> str:
    """Every operation that is no call stands in one pair of parentheses."""
    return text[1:-1] if text[0] == "(" else text
