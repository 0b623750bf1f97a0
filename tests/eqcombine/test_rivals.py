from eqcombine.rivals import instcombine, o2
from eqcombine.running.worker import Worker
from tests.ir import module_of

MODULE = """
$c = comdat any
define void @plain() { ret void }
define private i32 @"odd (name) align 4"(ptr align 4 %p) section "mine" align 16 {
  %x = load i32, ptr %p
  %y = add i32 %x, 0
  ret i32 %y
}
define linkonce_odr void @c() nounwind comdat personality ptr null !kind !{} { ret void }
"""


def test_llvm_runs_in_a_worker():
    module, worker = module_of(MODULE), Worker()
    text = module.text(module.functions)
    try:
        assert "ret i32 %x" in worker.call(instcombine, text)
        assert "odd (name)" not in worker.call(o2, text)
    finally:
        worker.close()
