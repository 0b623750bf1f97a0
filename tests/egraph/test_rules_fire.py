"""Every rule fires on an example built from its own pattern, with constants from the solver."""

from itertools import islice

from eqcombine.egraph.canonical import Canonical
from eqcombine.egraph.language.computed import computed
from eqcombine.egraph.language.obligation import obligations
from eqcombine.egraph.language.rule import directed
from eqcombine.egraph.language.soundness import families
from eqcombine.egraph.language.statements import shipped_files
from eqcombine.egraph.language.typings import typings
from eqcombine.egraph.saturation.program import program
from eqcombine.egraph.saturation.saturator import Saturator
from eqcombine.egraph.unit import Unit
from eqcombine.frontend.semantics.arrays import Samples
from eqcombine.frontend.semantics.dag import Dag
from eqcombine.frontend.semantics.known import anything, exactly
from eqcombine.frontend.semantics.operations import VALUE_CHANGING
from eqcombine.frontend.semantics.prove import QUICK, prove
from eqcombine.frontend.types import I1, Kind, signed
from eqcombine.policy import Budget


def model(rule, typing, ordinary):
    """Inputs that meet the guards. Ordinary constants are those that no other rule folds away."""
    for owed in obligations(rule, typing):
        dag, facts = Dag(owed.query.nodes), list(owed.query.facts)
        for node, name in owed.names.items():
            type_ = dag.nodes[node].type
            wide = type_.kind is Kind.INT and type_.bits > 2
            if (name in constants_of(rule) or "(" in name) and wide and ordinary:
                facts += [dag.add("ne", I1, (node, dag.const(type_, n))) for n in (0, 1, -1)]
            facts.append(dag.add("eq", I1, (node, node)))
        query = owed.query._replace(old=dag.const(I1, 0), new=dag.const(I1, 1), facts=(*facts,))
        found = prove(query._replace(nodes=(*dag.nodes,)), QUICK, total=True).counterexample
        if found:
            return {owed.names[node]: cells[0] for node, cells in found.inputs.items()}
    return None


def constants_of(rule):
    return {part.imm for part in rule.parts() if part.op == "constant"}


def example(rule, typing, ordinary):
    values = model(rule, typing, ordinary)
    if values is None:
        return None
    dag, nodes, flags = Canonical(), {}, {}

    def given(part):
        if part.op == "constant":
            return Samples.of(
                [values.get(part.imm, 5) & typing[part.sort].mask], typing[part.sort].bits
            )
        subject = part.args[0].imm
        answers = [
            n for name, n in values.items() if name.startswith(f"{part.imm}({subject or ''}")
        ]
        return Samples.of(answers[:1] or [0], typing[part.sort].bits)

    def value(part):
        word = computed(part, lambda each: Samples.of([0], typing[each.sort].bits), given)
        return int(word.array[0])

    def node(part):
        if part not in nodes:
            nodes[part] = make(part)
        return nodes[part]

    def make(part):
        type_ = typing[part.sort]
        if part.op == "var":
            return dag.leaf(type_)
        if part.constant:
            return dag.const(type_, value(part))
        held = rule.required.get(part, frozenset())
        loose = held if held & VALUE_CHANGING else frozenset()
        index = dag.add(part.op, type_, tuple(map(node, part.args)), (), loose)
        dag.known[index] = anything(dag.known[index].width)
        flags[index] = held
        return index

    for root in (rule.left, *rule.existing):
        node(root)
    for guard in rule.guards:
        if not guard.constant:
            negated = guard.op == "not"
            dag.known[node(guard.args[0] if negated else guard)] = exactly(1, int(not negated))
    for query in rule.parts():
        if query.op == "query" and not query.args[0].constant:
            index, answer = node(query.args[0]), value(query)
            known = dag.known[index]
            answer = signed(answer, known.width) if query.imm in ("smin", "smax") else answer
            dag.known[index] = known._replace(**{query.imm: answer})
    return Unit(dag, list(range(len(dag.nodes))), flags)


def examples(family):
    """Roomy types first, since narrow ones leave constants little choice."""
    variants = [rule for statement in family[:3] for rule in directed(statement, growth=True)]
    for rule in variants[:6]:
        fitting = sorted(
            typings(rule),
            key=lambda t: -min(16, *(x.bits for s, x in t.items() if not s.width), 16),
        )
        for ordinary in (True, False):
            for typing in fitting[:12:3]:
                if unit := example(rule, typing, ordinary):
                    yield unit


def test_every_rule_fires(tmp_path):
    saturator = Saturator(program(), Budget(1, 1000), tmp_path)
    silent = {f[0].name: examples(f) for file in shipped_files() for f in families(*file)}
    for tries in (1, 3, 40):
        units = [(name, unit) for name, source in silent.items() for unit in islice(source, tries)]
        graphs = saturator.saturate([unit for _, unit in units])
        for (name, _), graph in zip(units, graphs, strict=True):
            if any(name in names for names in graph.fired.values()):
                silent.pop(name, None)
    assert sorted(silent) == []
