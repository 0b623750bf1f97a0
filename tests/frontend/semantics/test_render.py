from eqcombine.frontend.llvm import normalize
from eqcombine.frontend.semantics.dag import MAYBE_POISON, MAYBE_UNDEF, Dag, Query
from eqcombine.frontend.semantics.known import Known, anything, exactly
from eqcombine.frontend.semantics.render import render
from eqcombine.frontend.types import I1, I8, I64, pointer, vector

DOUBTFUL = frozenset({MAYBE_POISON, MAYBE_UNDEF})


def test_facts_flags_and_promises_are_all_written():
    dag = Dag()
    x = dag.variable(I8, 0, Known(8, 0xF1, 0, 0, 14, 0, 14))
    y = dag.variable(I8, 1, flags=DOUBTFUL)
    less = dag.add("ult", I1, (x, y))
    fact = dag.within(less, exactly(1, 1))
    total = dag.add("add", I8, (x, y), (), frozenset({"nuw"}))
    old = dag.add("umax", I8, (total, y))
    module = normalize(render(Query(tuple(dag.nodes), old, total, (fact,)), used=[total]))
    assert "@src(i8 noundef range(i8 0, 15) %x, i8 %y)" in module
    assert module.count("add nuw i8 %x, %y") == module.count("call void @use.i8") == 2
    assert module.count("call void @llvm.assume") == 4


def test_pointers_and_vectors_give_valid_modules():
    dag = Dag()
    p = dag.variable(pointer(64), 0, anything(64)._replace(umin=1))
    moved = dag.add("gep", pointer(64), (p, dag.const(I64, 0)), (4,))
    v = dag.variable(vector(I8, 2), 1)
    fact = dag.within(v, Known(8, 0, 1, 1, 9, 1, 9, True))
    module = normalize(render(Query(tuple(dag.nodes), moved, p, (fact,), (moved,))))
    assert "ptr noundef nonnull %x" in module
    assert "llvm.vector.reduce.and" in module
