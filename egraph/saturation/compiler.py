"""Compiling one typed rule to the egglog commands that run it."""

import dataclasses

from eqcombine.egraph.language.computed import computed, flag_holds
from eqcombine.egraph.language.patterns import QUERIES, WIDENS, Pattern, PatternReader, Sort
from eqcombine.egraph.language.rule import Rule, matched
from eqcombine.egraph.language.statements import read_rules
from eqcombine.egraph.language.typings import FREE_WIDTH, free_sorts
from eqcombine.egraph.saturation.schema import (
    TYPE_BITS,
    WIDTH_BITS,
    Declaration,
    Join,
    Relation,
    View,
    atom,
    insertion,
    table,
    term,
    type_letters,
    type_number,
)
from eqcombine.egraph.saturation.symbolic import Script, Symbolic, UnsupportedError
from eqcombine.frontend import ops
from eqcombine.frontend.ops import Opcode
from eqcombine.frontend.semantics.algebra import Word
from eqcombine.frontend.semantics.operations import FAST_MATH, KINDS, OPERATIONS
from eqcombine.frontend.types import Kind


def compile_rule(rule: Rule, number: int, name: str, key: str = "") -> list[Declaration]:
    """The rule's declaration, after those of the tables that it reads.

    Its firings are logged under `number`. With a `key`, it fires only at the types that the table
    `Proved` lists under that key.
    """
    return _Compiler(rule).declarations(number, name, key)


def compile_folding(op: Opcode, arity: int) -> list[Declaration]:
    """The rule that folds an operation on constants, if egglog can compute it."""
    (statement,) = read_rules("", f"fold: {op}_({', '.join('abc'[:arity])}) => 0")
    reader = PatternReader("abc")
    folded = reader.read(statement.left)
    node = dataclasses.replace(folded, constant=False)
    rule = Rule(statement, False, node, folded, (), (), {}, {})
    try:
        computed(folded, *[lambda _: Symbolic(Script(), "", "0")] * 2)
    except UnsupportedError:
        return []
    return compile_rule(rule, -1, f"fold {op}")


def _commuted(columns: list[str]) -> list[str]:
    return [*columns[:-2], columns[-1], columns[-2]]


class _Compiler:
    def __init__(self, rule: Rule) -> None:
        self.rule = rule
        self.script = Script()
        self.names: dict[Pattern, str] = {}
        self.types: dict[Sort, list[str]] = {}
        self.query: list[str] = []
        self.needs: list[str] = []
        self.uses: list[str] = []
        self.shared: list[Declaration] = []
        self.checks: list[str] = []
        self.pending: list[Pattern] = []
        self.views: dict[Pattern, tuple[View, list[str]]] = {}

    def declarations(self, number: int, name: str, key: str) -> list[Declaration]:
        rule = self.rule
        simplifies = self._simplifies()
        if simplifies:
            self._match_directly(rule.left)
        else:
            self._match(rule.left)
        for wanted in rule.existing:
            self._match(wanted)
        for guard in rule.guards:
            negated = guard.op == ops.NOT
            if guard.is_node:
                self._match(guard.args[0] if negated else guard, "0" if negated else "1")
            elif not guard.constant:
                self.query.append(f"(= truth{self._name(guard)} (Value {self._name(guard)}))")
                self._require(f"> truth{self._name(guard)} {self.script.number(0)}")
        self._check_types()
        self._check_constants()
        if key:
            self._await_proof(key, name)
        root = self._name(rule.left)
        actions: list[str] = []
        result = self._build(rule.right, actions)
        actions = [*self.script.flush("let"), *actions]
        actions.append(
            insertion("Better", root, result) if rule.one_way else f"(union {root} {result})"
        )
        if number >= 0:
            actions.append(f"(set (Fired {number} {self._any_type()} {root}) true)")
        if simplifies:
            actions += self._subsume(rule.left)
        # Only what shrinks the e-graph may run to a fixed point.
        stage = "rewrite" if key or not simplifies else "final" if rule.final else "fold"
        body, head = self.script.pruned("".join(self.query + self.checks), "".join(actions))
        text = f'(rule ({body}) ({head}) :ruleset {stage} :name "{name}")'
        return [
            *self.shared,
            Declaration(name, text, (*dict.fromkeys(self.needs),), (*self.uses,), stage),
        ]

    def _await_proof(self, key: str, name: str) -> None:
        """Add a rule that lists the types of each match in `Asked`, and make this rule wait until
        they are in `Proved`."""
        call = self.script.call
        packed = self.script.number(0)
        for sort in reversed(free_sorts(self.rule)):
            scalar = call("bigint", call("&", self.types[sort][0], (1 << TYPE_BITS) - 1))
            packed = call("|", call("<<", packed, TYPE_BITS), scalar)
        self.checks += self.script.flush("=")
        body, head = self.script.pruned(
            "".join(self.query + self.checks), insertion("Asked", f'"{key}"', packed)
        )
        text = f'(rule ({body}) ({head}) :ruleset ask :name "ask {name}")'
        self.shared.append(
            Declaration(f"ask {name}", text, (*dict.fromkeys(self.needs),), stage="ask")
        )
        self.checks.append(f'(Proved "{key}" proved)(value-eq proved {packed})')

    def _simplifies(self) -> bool:
        """Whether the matched node can be dropped, as it can if it equals an operand or a
        constant."""
        rule = self.rule
        plain = not (rule.guards or rule.existing or rule.required or rule.one_way)
        asks = any(part.op == ops.QUERY for part in rule.parts())
        trivial = plain and not asks and not rule.right.is_node and len(matched(rule.left)) <= 1
        return trivial or rule.final

    def _name(self, pattern: Pattern) -> str:
        return self.names.setdefault(
            pattern, f"{'k' if pattern.constant else 'n'}{len(self.names)}"
        )

    def _view(self, node: Pattern, truth: str = "") -> tuple[View, list[str]]:
        """The view that a node is read from, and its columns in this rule."""
        if node not in self.views:
            zero = [arg.op == ops.LITERAL and repr(arg.imm) in ("0", "0.0") for arg in node.args]
            marks = "".join(
                "0" if z else "K" if a.constant else "v"
                for a, z in zip(node.args, zero, strict=True)
            )
            columns = []
            for sort in node.letters().values():
                columns.append(f"t{sum(map(len, self.types.values()))}")
                self.types.setdefault(sort, []).append(columns[-1])
            operands = [arg for arg, mark in zip(node.args, marks, strict=True) if mark != "0"]
            self.pending += [arg for arg in operands if arg.constant and arg.op != ops.CONSTANT]
            flag = min(self.rule.required.get(node, ()), default="")
            self.views[node] = (
                View(node.op, flag, marks, truth),
                [*columns, *map(self._name, operands)],
            )
        return self.views[node]

    def _read(self, source: Relation, node: Pattern, columns: list[str]) -> None:
        self.shared += source.declarations()
        self.query.append(atom(source.head, self._name(node), columns))
        self.needs.append(source.name)

    def _match(self, root: Pattern, truth: str = "") -> None:
        nodes = [node for node in matched(root) if node not in self.views]
        if root.is_node and truth and root in self.views:
            self.query.append(f"(= truth{self._name(root)} (Value {self._name(root)}))")
            self._require(f"value-eq truth{self._name(root)} {self.script.number(int(truth))}")
        joined = set()
        for node in nodes:
            view, columns = self._view(node, truth if node is root else "")
            for position, arg in enumerate(node.args):
                if arg in nodes and arg not in joined:
                    below, more = self._view(arg)
                    # Tables hold both orders of a commutative node, so one join serves either.
                    swaps = position and OPERATIONS[node.op].commutes and view.marks == "vv"
                    above = _commuted(columns) if swaps else columns
                    self._read(Join(view, 0 if swaps else position, below), node, above + more)
                    joined |= {node, arg}
            if node not in joined:
                self._read(view, node, columns)
            for flag in sorted(self.rule.required.get(node, ()))[1:]:
                self._read(dataclasses.replace(view, flag=flag), node, columns)

    def _match_directly(self, root: Pattern) -> None:
        """Match on the operations' own tables, so that the root is gone before any view sees it."""
        for node in matched(root):
            self._view(node)
            self.query.append(atom(table(node.op), self._name(node), self._columns(node)))
            self.needs.append(table(node.op))
            for arg in node.args:
                if arg.constant:
                    self.query.append(f"(= {self._name(arg)} (Value c{self._name(arg)}))")
                    self.pending += [arg] * (arg.op != ops.CONSTANT and arg not in self.pending)

    def _columns(self, node: Pattern) -> list[str]:
        types = self.views[node][1][: len(node.letters())]
        return types + ["c" * arg.constant + self._name(arg) for arg in node.args]

    def _subsume(self, node: Pattern) -> list[str]:
        columns = self._columns(node)
        swapped = [_commuted(columns)] * OPERATIONS[node.op].commutes
        return [f"(subsume {term(node.op, each)})" for each in (columns, *swapped)]

    def _require(self, test: str) -> None:
        self.checks += [*self.script.flush("="), f"({test})"]

    def _require_true(self, bit: Symbolic) -> None:
        tests = self.script.tests(bit.text)
        self.checks += [*self.script.flush("="), *tests]

    def _any_type(self) -> str:
        return self.views[self.rule.left][1][0]

    def _type(self, sort: Sort) -> str:
        if sort in self.types:
            return self.types[sort][0]
        group = self.script.call("&", self._any_type(), -1 << TYPE_BITS)
        return self.script.call("|", group, type_number(0, sort.kind or Kind.INT, sort.width))

    def _width(self, sort: Sort) -> str:
        if sort.width or sort not in self.types:
            return str(sort.width or FREE_WIDTH)
        return self.script.call("&", self.types[sort][0], (1 << WIDTH_BITS) - 1)

    def _check_types(self) -> None:
        """Add the checks on types that the matched nodes do not already guarantee."""
        call = self.script.call
        kinds = {
            sort: KINDS[letter]
            for node in self.views
            for letter, sort in node.letters().items()
            if letter in KINDS
        }
        tied = self._tied_columns()
        for sort, (first, *others) in self.types.items():
            for other in dict.fromkeys(tied[column] for column in others):
                if other != tied[first]:
                    self._require(f"value-eq {first} {other}")
            if sort.kind is not None and sort not in kinds:
                self._require(
                    f"value-eq {call('&', call('>>', first, WIDTH_BITS), 3)} {int(sort.kind)}"
                )
            if sort.width:
                self._require(f"value-eq {call('&', first, (1 << WIDTH_BITS) - 1)} {sort.width}")
        for part in self.rule.parts():
            if (
                part.op == ops.WIDTH
                and part.sort is not part.args[0].sort
                and part.sort in self.types
            ):
                needed = call("log2", self._width(part.args[0].sort))
                self._require(f"< {needed} {self._width(part.sort)}")
        for node in matched(self.rule.right):
            if node not in self.views:
                self._check_new(node)

    def _tied_columns(self) -> dict[str, str]:
        """Map each type column to a representative of those that must be equal to it, because their
        nodes share a class."""
        tied = {column: column for columns in self.types.values() for column in columns}
        seen: dict[Pattern, str] = {}
        for node, (_, columns) in self.views.items():
            by_letter = dict(zip(node.letters(), columns, strict=False))
            letters = OPERATIONS[node.op].signature.replace(">", "")
            for letter, part in zip(letters, (*node.args, node), strict=True):
                if letter in by_letter and not part.constant:
                    old, new = (
                        tied[by_letter[letter]],
                        tied[seen.setdefault(part, by_letter[letter])],
                    )
                    tied = {column: new if each == old else each for column, each in tied.items()}
        return tied

    def _check_new(self, node: Pattern) -> None:
        """A node that the rule makes must be one that LLVM has."""
        width = self._width(node.sort)
        if node.op in WIDENS:
            test = ("value-eq", ">", "<")[WIDENS[node.op]]
            self._require(f"{test} {width} {self._width(node.args[0].sort)}")
        elif node.op == ops.PTRADD:
            self._require(f"value-eq {width} {self._width(node.args[1].sort)}")
        elif node.op == ops.BSWAP:
            self._require(f"value-eq {self.script.call('&', width, 15)} 0")
        elif node.op in (ops.UCMP, ops.SCMP):
            self._require(f"> {width} 1")

    def _check_constants(self) -> None:
        for pattern in self.pending:
            self._require(f"value-eq {self._name(pattern)} {self._value(pattern).text}")
        for guard in self.rule.guards:
            if guard.constant:
                self._require_true(self._value(guard))
        for part, flags in self.rule.required.items():
            for flag in sorted(flags - FAST_MATH) if part.constant else ():
                args: list[Word] = [self._value(arg) for arg in part.args]
                holds = flag_holds(part.op, flag, args, self._like(part))
                assert isinstance(holds, Symbolic)
                self._require_true(holds)

    def _like(self, pattern: Pattern) -> Symbolic:
        return Symbolic(self.script, "", self._width(pattern.sort))

    def _given(self, pattern: Pattern) -> Symbolic:
        text = self._name(pattern) if pattern.op == ops.CONSTANT else self._answer(pattern)
        return Symbolic(self.script, text, self._width(pattern.sort))

    def _answer(self, query: Pattern) -> str:
        subject = self._name(query.args[0])
        row = atom("Known", subject, [f"{subject}{field}" for field in QUERIES.values()])
        if row not in self.query:
            self.query.append(row)
            self.needs.append("Known")
        return f"{subject}{query.imm}"

    def _value(self, pattern: Pattern) -> Symbolic:
        try:
            word = computed(pattern, self._like, self._given)
        except UnsupportedError:
            raise self.rule.statement.error(
                "guards and matched constants cannot use float arithmetic, ctpop or reversals"
            ) from None
        assert isinstance(word, Symbolic)
        return word

    def _build(self, pattern: Pattern, actions: list[str]) -> str:
        """The expression for a class on the right side."""
        flags = self.rule.granted.get(pattern, frozenset())
        if pattern.op == ops.VAR or (pattern in self.views and not pattern.constant and not flags):
            return self._name(pattern)
        if pattern.constant:
            try:
                word = computed(pattern, self._like, self._given)
                assert isinstance(word, Symbolic)
                return f"(Const 0 {self._type(pattern.sort)} {word.text})"
            except UnsupportedError:
                pass  # egglog cannot compute it, so it becomes a node, which extraction folds.
        letters = pattern.letters()
        columns = [self._type(letters[letter]) for letter in type_letters(pattern.op)]
        columns += [self._build(arg, actions) for arg in pattern.args]
        node = term(pattern.op, columns)
        for flag in ("", *sorted(flags)):
            self.uses.append(table(pattern.op, flag))
            if flag:
                actions.append(insertion(table(pattern.op, flag), node, *columns))
        return node
