"""A claim as a module with `@src` and `@tgt`, which LLVM and Alive2 read."""

from collections.abc import Iterable, Iterator, Sequence

from eqcombine.frontend.constants import spell_cells
from eqcombine.frontend.semantics.dag import Claim, Row, cone
from eqcombine.frontend.semantics.known import Known, anything
from eqcombine.frontend.types import I1, Kind, Type, integer, signed
from eqcombine.frontend.values import Value
from eqcombine.frontend.writer import spell_operation

_NAMES = "xyzwabcdefghijklmnopqrstu"


def render(claim: Claim, used: Sequence[int] = (), datalayout: str = "") -> str:
    """Facts become assumes, and the rows of `used` are passed to a call on both sides.

    The rows must be variables, constants, "within", or operations that LLVM can spell.
    """
    rows = claim.rows
    assumed = (*claim.facts, *claim.defined, *used)
    inputs = [i for i in cone(rows, claim.old, claim.new, *claim.ran, *claim.runs, *assumed)
              if rows[i].op == "var"]  # fmt: skip
    pointers = {row.type.bits for row in rows if row.type.kind is Kind.POINTER} - {64}
    layout = datalayout or "-".join(["E"] * claim.big_endian + [f"p:{n}:{n}" for n in pointers])
    preamble = [f'target datalayout = "{layout}"'] * bool(layout)
    preamble += dict.fromkeys(line for row in rows for line in _definitions(row.type))
    preamble += dict.fromkeys(f"declare void {_user(rows[i].type)}({rows[i].type})" for i in used)
    sides = [
        _Side(claim, inputs, used).function("src", claim.old, claim.ran),
        _Side(claim, inputs, used).function("tgt", claim.new, claim.runs),
    ]
    return "\n\n".join(filter(None, ["\n".join(preamble), *sides])) + "\n"


def input_name(position: int) -> str:
    """What the argument at this position is called, without its `%`."""
    return _NAMES[position] if position < len(_NAMES) else f"x{position}"


class _Side:
    def __init__(self, claim: Claim, inputs: list[int], used: Sequence[int]) -> None:
        self._claim, self._rows, self._inputs, self._used = claim, claim.rows, inputs, used
        self._lines: list[str] = []
        self._names = {index: f"%{input_name(n)}" for n, index in enumerate(inputs)}
        self._emitted = 0

    def function(self, name: str, result: int, divisions: Iterable[int]) -> str:
        claim, rows = self._claim, self._rows
        arguments = ", ".join([self._argument(index) for index in self._inputs])
        for fact in claim.facts:
            is_within = rows[fact].op == "within"
            self._assume(self._tests(rows[fact].args[0], rows[fact].imm) if is_within
                         else [self._name(fact)], rows[fact].type)  # fmt: skip
        tested = {rows[fact].args[0] for fact in claim.facts if rows[fact].op == "within"}
        for index in claim.defined:
            if rows[index].op != "var" and index not in (*tested, *claim.facts):
                bundle = f'"noundef"({self._typed(index)})'
                self._lines.append(f"call void @llvm.assume(i1 true) [ {bundle} ]")
        for index in self._used:
            self._lines.append(f"call void {_user(rows[index].type)}({self._typed(index)})")
        for index in divisions:
            self._name(index)
        self._lines.append(f"ret {self._typed(result)}")
        body = "".join(f"  {line}\n" for line in self._lines)
        return f"define {rows[result].type} @{name}({arguments}) {{\n{body}}}"

    def _argument(self, index: int) -> str:
        """What no attribute can say is assumed."""
        row = self._rows[index]
        words = ["noundef"] * (not row.flags or index in self._claim.defined)
        if known := row.imm[1]:
            attributes, rest = _attributes(row.type, known)
            words += attributes
            self._assume(self._tests(index, rest), row.type.with_element(I1))
        return " ".join([row.type.text, *words, self._names[index]])

    def _assume(self, tests: list[str], type_: Type) -> None:
        for test in tests:
            if type_.lanes:
                test = self._emit(f"call i1 @llvm.vector.reduce.and({type_} {test})")
            self._lines.append(f"call void @llvm.assume(i1 {test})")

    def _tests(self, index: int, known: Known) -> list[str]:
        """Conditions that together say that a row is in a set."""
        type_, name = self._rows[index].type, self._name(index)
        if known == anything(known.width):
            return []
        if type_.is_bool:
            return [name if known.value else self._with("xor", type_, name, 1)]
        if type_.kind is not Kind.INT:
            cast = "ptrtoint" if type_.kind is Kind.POINTER else "bitcast"
            whole = type_.with_element(integer(type_.bits))
            type_, name = whole, self._emit(f"{cast} {type_} {name} to {whole}")
        if known.value is not None:
            return [self._with("icmp eq", type_, name, known.value)]
        tests = [self._with(f"icmp {test}", type_, name, bound) for test, bound in _bounds(known)]
        if mask := _unimplied_bits(known):
            masked = self._with("and", type_, name, mask)
            tests.append(self._with("icmp eq", type_, masked, known.ones & mask))
        if known.single:
            count = self._emit(f"call {type_} @llvm.ctpop({type_} {name})")
            tests.append(self._with("icmp ule", type_, count, 1))
        return tests

    def _with(self, opcode: str, type_: Type, operand: str, number: int) -> str:
        constant = spell_cells(type_, (number & type_.mask,) * len(type_.cells))
        return self._emit(f"{opcode} {type_} {operand}, {constant}")

    def _emit(self, text: str) -> str:
        self._emitted += 1
        self._lines.append(f"%v{self._emitted} = {text}")
        return f"%v{self._emitted}"

    def _typed(self, index: int) -> str:
        return f"{self._rows[index].type} {self._name(index)}"

    def _name(self, index: int) -> str:
        if index not in self._names:
            self._names[index] = self._spell(self._rows[index])
        return self._names[index]

    def _spell(self, row: Row) -> str:
        op, type_, args, imm, flags = row
        if op == "const":
            return spell_cells(type_, imm)
        if op == "within":
            first, *others = self._tests(args[0], imm) or [
                spell_cells(type_, (1,) * len(type_.cells))
            ]
            for other in others:
                first = self._emit(f"and {type_} {first}, {other}")
            return first
        operands = [self._name(arg) for arg in args]
        if op == "not":
            return self._with("xor", type_, operands[0], -1)
        if op == "ptradd":
            op, imm = "gep", (1,)
        value = Value(op, type_, [Value("", self._rows[arg].type) for arg in args], imm, flags)
        text = spell_operation(value, operands)
        for flag in flags:
            if flag.startswith("range(") and text.startswith("call "):
                low, high = (signed(int(n) & type_.mask, type_.bits) for n in flag[6:-1].split(","))
                text = f"call range({type_.element} {low}, {high}){text[4:]}"
        return self._emit(text)


def _attributes(type_: Type, known: Known) -> tuple[list[str], Known]:
    """The attributes that say some of what is known, and the rest of it."""
    top, width = anything(known.width), known.width
    if type_.kind is Kind.POINTER:
        alignment = min((known.zeros + 1) & ~known.zeros, 1 << 32)
        words = ["nonnull"] * bool(known.umin) + [f"align {alignment}"] * (alignment > 1)
        if known.umin <= alignment and known.umax > type_.mask - alignment:
            return words, top._replace(zeros=known.zeros & -alignment, ones=known.ones)
        return words, known
    low, high = _narrowest(known)
    if type_.kind is not Kind.INT or high - low == type_.mask:
        return [], known
    ends = (signed(end & type_.mask, width) for end in (low, high + 1))
    mask = _unimplied_bits(known)
    rest = top._replace(zeros=known.zeros & mask, ones=known.ones & mask, single=known.single)
    both = known.smin < 0 <= known.smax and known.umin < 1 << width - 1 <= known.umax
    if both and (low, high) == (known.umin, known.umax):
        rest = rest._replace(smin=known.smin, smax=known.smax)
    elif both:
        rest = rest._replace(umin=known.umin, umax=known.umax)
    return ["range({} {}, {})".format(type_.element, *ends)], rest


def _narrowest(known: Known) -> tuple[int, int]:
    by_sign = known.smax - known.smin < known.umax - known.umin
    return (known.smin, known.smax) if by_sign else (known.umin, known.umax)


def _bounds(known: Known) -> list[tuple[str, int]]:
    top = anything(known.width)
    bounds = [("uge", known.umin, top.umin), ("ule", known.umax, top.umax)]
    if (known.smin, known.smax) != tuple(signed(n, known.width) for _, n, _ in bounds):
        bounds += [("sge", known.smin, top.smin), ("sle", known.smax, top.smax)]
    return [(test, bound) for test, bound, widest in bounds if bound != widest]


def _unimplied_bits(known: Known) -> int:
    """The known bits below those that the ends of the unsigned range share."""
    return (known.zeros | known.ones) & (1 << (known.umin ^ known.umax).bit_length()) - 1


def _user(type_: Type) -> str:
    return "@use." + "".join(filter(str.isalnum, type_.text))


def _definitions(type_: Type) -> Iterator[str]:
    for field in type_.fields:
        yield from _definitions(field)
    if type_.text[0] == "%":
        yield f"{type_} = type {{ {', '.join(field.text for field in type_.fields)} }}"
