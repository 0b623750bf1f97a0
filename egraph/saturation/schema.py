"""The tables of the egglog program, as declarations that are declared only once they can matter.

egglog pays for every table that a rule joins, in every iteration, whether or not the rule then
matches. So rules never join the operation tables. They read *views* (one operation, with its
constant operands looked up) and *joins* (a view whose operand is in another), which many share.

Declaring a rule takes time in proportion to the tables that there are. So views with the same
columns share a table, as do joins and loaded nodes, and each row begins with the name of its own.

egglog 13.2 lets deleted rows through a scan that has a constraint, with their first column
spoilt. Every scan of a constructor has one, so constructors begin with a column that is matched
against 0. Other tables are functions, whose scans have none unless a variable is repeated.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from eqcombine.egraph.canonical import SIGNATURES
from eqcombine.egraph.language.patterns import DEFINED, QUERIES, allows
from eqcombine.frontend import ops
from eqcombine.frontend.ops import Opcode
from eqcombine.frontend.semantics.operations import FAST_MATH, OPERATIONS
from eqcombine.frontend.types import Kind

WIDTH_BITS, TYPE_BITS = 11, 13
"""In egglog a type is one number, which packs its group, its kind and its width. A group is all the
types of one e-graph that have the same number of lanes."""


STAGES = (
    "load", "commute", "final", "fold", "view", "join", "ask", "rewrite", "age", "unjoin", "clear",
)  # fmt: skip
"""egglog's rulesets, in the order in which a saturation first runs them."""

NODE_COLUMNS = 4
"""The most types and operands that a node has."""


def _table(name: str, sorts: str, emptied: str, output: str = "Unit :no-merge") -> str:
    """A table, with the rule that empties it in some stage."""
    kind = "constructor" if output == "V" else "function"
    row = " ".join([name, *(f"a{i}" for i, _ in enumerate(sorts.split()))])
    rule = f'(rule (({row})) ((delete ({row}))) :ruleset {emptied} :name "empty {name}")'
    return f"({kind} {name} ({sorts}) {output}){rule}"


_ANSWERS = " ".join(f"(from-string {name})" for name in QUERIES)
BASE = f"""
(sort V)
{"".join(f"(ruleset {stage})" for stage in STAGES)}
{_table("Row", "i64", "clear", "V")}
{_table("Const", "i64 i64 BigInt", "clear", "V")}
{_table("Value", "V", "clear", "BigInt :merge (min old new)")}
{_table("Known", "V" + " BigInt" * len(QUERIES), "clear")}
{_table("Better", "V V", "clear")}
{_table("Fired", "i64 i64 V", "clear", "bool :merge (and old new)")}
{_table("in.Node", "String i64" + " i64" * NODE_COLUMNS, "load")}
{_table("in.Const", "i64 i64 String", "load")}
{_table("in.Known", "i64" + " String" * len(QUERIES), "load")}
{_table("in.Same", "i64 i64", "load")}
{_table("in.Better", "i64 i64", "load")}
(function Filled (String) Unit :no-merge)
(function Asked (String BigInt) Unit :no-merge)
(function Proved (String BigInt) Unit :no-merge)
(function Wanted (String String String) String :no-merge)
(rule ((in.Const i t k)) ((union (Row i) (Const 0 t (from-string k)))) :ruleset load)
(rule ((in.Known i {" ".join(QUERIES)})) ((set (Known (Row i) {_ANSWERS}) ())) :ruleset load)
(rule ((in.Same i j)) ((union (Row i) (Row j))) :ruleset load)
(rule ((in.Better i j)) ((set (Better (Row i) (Row j)) ())) :ruleset load)
(rule ((= c (Const 0 t k))) ((set (Value c) k)) :ruleset fold)
(rule ((Fired rule t c)) ((set (Fired rule t c) false)) :ruleset age)
"""
"""`Fired` says which rule fired at which class, and whether first since `age` last ran. `Filled`
lists the views and joins that have ever had a row, and `Wanted` the joins that some rule reads.
`Asked` lists the types at which a rule that needs a proof has matched, packed into one number, and
`Proved` those at which it may fire."""


class Declaration(NamedTuple):
    """Commands to run once every table in `needs` has a row, after the declarations in `uses`.

    A declaration that declares a table has the table's name. With no `needs`, it waits to be used.
    """

    name: str
    text: str
    needs: tuple[str, ...] = ()
    uses: tuple[str, ...] = ()
    stage: str = ""
    """The ruleset of its rule, or "wanted" if its text is a row of the table `Wanted`."""


def type_number(group: int, kind: Kind, width: int) -> int:
    return group << TYPE_BITS | kind << WIDTH_BITS | width


def kind_and_width(number: int) -> tuple[Kind, int]:
    return Kind(number >> WIDTH_BITS & 3), number & (1 << WIDTH_BITS) - 1


def type_letters(op: Opcode) -> list[str]:
    """A node begins with one type for each of these letters of its signature."""
    return list(dict.fromkeys(letter for letter in SIGNATURES[op] if letter not in ">b"))


def arity(op: Opcode) -> int:
    return len(SIGNATURES[op]) - 2


def table(op: Opcode, flag: str = "") -> str:
    """An operation's nodes, or those of which a flag holds."""
    return f"{op}.{flag or 'op'}"


def term(op: Opcode, columns: list[str]) -> str:
    return f"({table(op)} 0 {' '.join(columns)})"


def atom(name: str, result: str, columns: list[str]) -> str:
    """The query for a row. Operations are constructors; all other tables list the class first."""
    if name.endswith(".op") and name[:-3] in SIGNATURES:
        return f"(= {result} {term(Opcode(name[:-3]), columns)})"
    names: list[str] = []
    tests = ""
    for column in (result, *columns):
        names.append(f"{column}~{len(names)}~{len(name)}{result}" if column in names else column)
        tests += f"(value-eq {column} {names[-1]})" * (names[-1] != column)
    return f"({name} {' '.join(names)}){tests}"


def insertion(name: str, *columns: str) -> str:
    return f"(set ({name} {' '.join(columns)}) ())"


def operation_declarations() -> Iterator[Declaration]:
    for op in SIGNATURES:
        flags = [*OPERATIONS[op].flags, *sorted(FAST_MATH), DEFINED]
        for flag in ["", *(flag for flag in flags if op != ops.SPLAT and allows(op, flag))]:
            yield from _head(op, flag)
    query = atom(table(ops.NOT), "r", ["t", "x"]) + "(= k (Value r))"
    negation = f"(rule ({query}) ((union x {term(ops.NOT, ['t', 'r'])})) :ruleset fold)"
    yield Declaration("known negation", negation, (table(ops.NOT),), stage="fold")
    equal = View(ops.EQ, "", "vv", "1")
    yield from equal.declarations()
    rule = f"(rule (({equal.head} r t x y)) ((union x y)) :ruleset rewrite)"
    yield Declaration("equal operands", rule, (equal.name,), stage="rewrite")


def _head(op: Opcode, flag: str) -> Iterator[Declaration]:
    name = table(op, flag)
    types = [f"t{letter}" for letter in type_letters(op)]
    args = [f"a{index}" for index in range(arity(op))]
    sorts = "i64 " * len(types) + "V " * len(args)

    def insert(result: str, operands: list[str]) -> str:
        columns = types + operands
        return (
            insertion(name, result, *columns) if flag else f"(union {result} {term(op, columns)})"
        )

    text = (
        _table(name, f"V {sorts}", "clear") if flag else _table(name, f"i64 {sorts}", "clear", "V")
    )
    if OPERATIONS[op].commutes:
        text += (
            f"(rule ({atom(name, 'r', types + args)}) ({insert('r', args[::-1])}) :ruleset commute)"
        )
    yield Declaration(name, text)
    if not flag and OPERATIONS[op].syntax != "compare":
        yield _dropping_trivial(op, types, args)
    loaded = insert("(Row r)", [f"(Row {arg})" for arg in args])
    columns = " ".join([*types, *args, "_", "_"][:NODE_COLUMNS])
    text = f'(rule ((in.Node "{name}" r {columns})) ({loaded}) :ruleset load)'
    yield Declaration(f"in.{name}", text, uses=(name,))


def _dropping_trivial(op: Opcode, types: list[str], args: list[str]) -> Declaration:
    """Rules that drop a node which equals a constant or its own operand. Matching it is useless."""
    node, drop = atom(table(op), "r", types + args), f"((subsume {term(op, types + args)}))"
    tests = ["(= k (Value r))", *(f"(value-eq r {arg})" for arg in args)]
    rules = "".join(f"(rule ({node}{test}) {drop} :ruleset fold)" for test in tests)
    return Declaration(f"trivial {op}", rules, (table(op),), stage="fold")


class Relation(ABC):
    """A relation that shares a table with others that have the same columns. Each of its rows
    begins with its name."""

    @property
    @abstractmethod
    def name(self) -> str: ...

    @abstractmethod
    def sorts(self) -> str: ...

    @abstractmethod
    def declarations(self) -> Iterator[Declaration]: ...

    @property
    def table(self) -> str:
        return f"{type(self).__name__}.{''.join(sort[0] for sort in self.sorts().split())}"

    @property
    def head(self) -> str:
        """What an atom that reads it begins with."""
        return f'{self.table} "{self.name}"'

    def _table_declaration(self) -> Declaration:
        return Declaration(self.table, _table(self.table, f"String {self.sorts()}", "unjoin"))

    def _filling(self, name: str, *columns: str) -> str:
        return insertion(self.table, name, *columns) + insertion("Filled", name)


@dataclass(frozen=True)
class View(Relation):
    """The nodes of one operation, with their constant operands looked up.

    `marks` has a letter for each operand: v for a class, K for a constant's value, and 0 for zero,
    which needs no column. `truth` keeps only the nodes that are known to be "0" or "1".
    """

    op: Opcode
    flag: str
    marks: str
    truth: str = ""

    @property
    def name(self) -> str:
        truth = f"={self.truth}" if self.truth else ""
        return f"{table(self.op, self.flag)}/{self.marks}{truth}"

    def columns(self, prefix: str) -> list[str]:
        types = [f"{prefix}t{letter}" for letter in type_letters(self.op)]
        return types + [f"{prefix}{mark}{i}" for i, mark in enumerate(self.marks) if mark != "0"]

    def sorts(self) -> str:
        operands = "".join({"v": " V", "K": " BigInt", "0": ""}[mark] for mark in self.marks)
        return "V" + " i64" * len(type_letters(self.op)) + operands

    def lookups(self) -> list[str]:
        """The query on the operation's own table that defines the view."""
        whole = replace(self, marks="v" * len(self.marks))
        facts = [atom(table(self.op, self.flag), "r", whole.columns("x"))]
        values = [
            (f"xv{i}", f"x{mark}{i}", mark) for i, mark in enumerate(self.marks) if mark != "v"
        ]
        for cls, value, mark in values + [("r", "truth", self.truth)] * bool(self.truth):
            facts.append(f"(= {value} (Value {cls}))")
            if mark != "K":
                facts.append(f"(value-eq {value} (bigint {mark}))")
        return facts

    def declarations(self) -> Iterator[Declaration]:
        yield self._table_declaration()
        rows = self._filling(f'"{self.name}"', "r", *self.columns("x"))
        rule = f'(rule ({" ".join(self.lookups())}) ({rows}) :ruleset view :name "{self.name}")'
        yield Declaration(self.name, rule, (table(self.op, self.flag),), (self.table,), "view")


@dataclass(frozen=True)
class Join(Relation):
    """The join of two views, where the child is one operand of the parent. Its columns are the
    parent's, and then the child's without its class."""

    parent: View
    position: int
    child: View

    @property
    def name(self) -> str:
        return f"{self.parent.name}<{self.position}>{self.child.name}"

    def sorts(self) -> str:
        return self.parent.sorts() + self.child.sorts()[1:]

    def declarations(self) -> Iterator[Declaration]:
        """One rule joins two tables of views, for all the joins that are `Wanted` of them."""
        parent, position, child = self.parent, self.position, self.child
        yield from (*parent.declarations(), *child.declarations())
        yield self._table_declaration()
        above, below = parent.columns("p"), child.columns("c")
        pair = f"{parent.table}<{above.index(f'pv{position}')}>{child.table}"
        query = atom(f"{parent.table} p", "r", above)
        query += atom(f"{child.table} c", f"pv{position}", below)
        query += f'(= e (Wanted "{pair}" p c))'
        rows = self._filling("e", "r", *above, *below)
        rule = f'(rule ({query}) ({rows}) :ruleset join :name "{pair}")'
        yield Declaration(pair, rule, (parent.table, child.table), (self.table,), "join")
        line = "\t".join([pair, parent.name, child.name, self.name])
        yield Declaration(self.name, f"{line}\n", stage="wanted")
