"""A query as a module with `@src` and `@tgt`, which LLVM and Alive2 read."""

from collections.abc import Iterable, Iterator, Sequence

from eqcombine.frontend import ops
from eqcombine.frontend.constants import spell_cells
from eqcombine.frontend.semantics.dag import Node, Query, cone
from eqcombine.frontend.semantics.known import Known, anything
from eqcombine.frontend.types import I1, Kind, Type, integer, signed
from eqcombine.frontend.values import Value
from eqcombine.frontend.writer import spell_operation

_NAMES = "xyzwabcdefghijklmnopqrstu"


def render(query: Query, used: Sequence[int] = (), datalayout: str = "") -> str:
    """Facts become assumes, and the nodes of `used` are passed to a call on both sides.

    The nodes must be variables, constants, "within", or operations that LLVM can spell.
    """
    nodes = query.nodes
    assumed = (*query.facts, *query.defined, *used)
    inputs = [i for i in cone(nodes, query.old, query.new, *query.ran, *query.runs, *assumed)
              if nodes[i].op == ops.VAR]  # fmt: skip
    pointers = {node.type.bits for node in nodes if node.type.kind is Kind.POINTER} - {64}
    layout = datalayout or "-".join(["E"] * query.big_endian + [f"p:{n}:{n}" for n in pointers])
    preamble = [f'target datalayout = "{layout}"'] * bool(layout)
    preamble += dict.fromkeys(line for node in nodes for line in _definitions(node.type))
    preamble += dict.fromkeys(f"declare void {_user(nodes[i].type)}({nodes[i].type})" for i in used)
    sides = [
        _Side(query, inputs, used).function("src", query.old, query.ran),
        _Side(query, inputs, used).function("tgt", query.new, query.runs),
    ]
    return "\n\n".join(filter(None, ["\n".join(preamble), *sides])) + "\n"


def input_name(position: int) -> str:
    """What the argument at this position is called, without its `%`."""
    return _NAMES[position] if position < len(_NAMES) else f"x{position}"


class _Side:
    def __init__(self, query: Query, inputs: list[int], used: Sequence[int]) -> None:
        self._query, self._nodes, self._inputs, self._used = query, query.nodes, inputs, used
        self._lines: list[str] = []
        self._names = {index: f"%{input_name(n)}" for n, index in enumerate(inputs)}
        self._emitted = 0

    def function(self, name: str, result: int, divisions: Iterable[int]) -> str:
        query, nodes = self._query, self._nodes
        arguments = ", ".join([self._argument(index) for index in self._inputs])
        for fact in query.facts:
            known = nodes[fact].known if nodes[fact].op == ops.WITHIN else None
            tests = self._tests(nodes[fact].args[0], known) if known else [self._name(fact)]
            self._assume(tests, nodes[fact].type)
        tested = {nodes[fact].args[0] for fact in query.facts if nodes[fact].op == ops.WITHIN}
        for index in query.defined:
            if nodes[index].op != ops.VAR and index not in (*tested, *query.facts):
                bundle = f'"noundef"({self._typed(index)})'
                self._lines.append(f"call void @llvm.assume(i1 true) [ {bundle} ]")
        for index in (*self._used, *divisions):
            self._name(index)
        self._name(result)  # With the calls last, few values have to be saved across them.
        for index in self._used:
            self._lines.append(f"call void {_user(nodes[index].type)}({self._typed(index)})")
        self._lines.append(f"ret {self._typed(result)}")
        body = "".join(f"  {line}\n" for line in self._lines)
        return f"define {nodes[result].type} @{name}({arguments}) {{\n{body}}}"

    def _argument(self, index: int) -> str:
        """An argument with its attributes. What no attribute can say becomes an assume."""
        node = self._nodes[index]
        words = ["noundef"] * (not node.flags or index in self._query.defined)
        if known := node.known:
            attributes, rest = _attributes(node.type, known)
            words += attributes
            self._assume(self._tests(index, rest), node.type.with_element(I1))
        return " ".join([node.type.text, *words, self._names[index]])

    def _assume(self, tests: list[str], type_: Type) -> None:
        for test in tests:
            if type_.lanes:
                test = self._emit(f"call i1 @llvm.vector.reduce.and({type_} {test})")
            self._lines.append(f"call void @llvm.assume(i1 {test})")

    def _tests(self, index: int, known: Known) -> list[str]:
        """Conditions that together say that a node is in a set."""
        type_, name = self._nodes[index].type, self._name(index)
        if known == anything(known.width):
            return []
        if type_.is_bool:
            return [name if known.value else self._with(ops.XOR, type_, name, 1)]
        if type_.kind is not Kind.INT:
            cast = ops.PTRTOINT if type_.kind is Kind.POINTER else ops.BITCAST
            whole = type_.with_element(integer(type_.bits))
            type_, name = whole, self._emit(f"{cast} {type_} {name} to {whole}")
        if known.value is not None:
            return [self._with("icmp eq", type_, name, known.value)]
        tests = [self._with(f"icmp {test}", type_, name, bound) for test, bound in _bounds(known)]
        if mask := _unimplied_bits(known):
            masked = self._with(ops.AND, type_, name, mask)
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
        return f"{self._nodes[index].type} {self._name(index)}"

    def _name(self, index: int) -> str:
        if index not in self._names:
            self._names[index] = self._spell(self._nodes[index])
        return self._names[index]

    def _spell(self, node: Node) -> str:
        op, type_, args, imm, flags, known = node
        if op == ops.CONST:
            return spell_cells(type_, imm)
        if op == ops.WITHIN and known:
            first, *others = self._tests(args[0], known) or [
                spell_cells(type_, (1,) * len(type_.cells))
            ]
            for other in others:
                first = self._emit(f"and {type_} {first}, {other}")
            return first
        operands = [self._name(arg) for arg in args]
        if op == ops.NOT:
            return self._with(ops.XOR, type_, operands[0], -1)
        if op == ops.PTRADD:
            op, imm = ops.GEP, (1,)
        value = Value(
            op, type_, [Value(ops.NONE, self._nodes[arg].type) for arg in args], imm, flags
        )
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
    bounds = [(ops.UGE, known.umin, top.umin), (ops.ULE, known.umax, top.umax)]
    if (known.smin, known.smax) != tuple(signed(n, known.width) for _, n, _ in bounds):
        bounds += [(ops.SGE, known.smin, top.smin), (ops.SLE, known.smax, top.smax)]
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
