import shutil
import subprocess

import pytest

import eqcombine
from eqcombine.frontend.downgrade import downgrade
from eqcombine.frontend.llvm import normalize

NOVELTIES = normalize("""
@text = constant [29 x i8] c" icmp samesign captures(none)"

define <2 x i32> @f(ptr captures(none) %p, ptr captures(address) dead_on_return %q,
                    <2 x ptr> %each, <2 x i1> %on, double %d) nocreateundeforpoison {
  %slot = alloca i32
  call void @llvm.lifetime.start.p0(ptr %slot)
  %address = ptrtoaddr ptr %p to i64
  %less = icmp samesign ult i64 %address, 7
  %narrow = fptrunc nnan contract double %d to float
  %a = call <2 x i32> @llvm.masked.load(ptr align 4 %p, <2 x i1> %on, <2 x i32> <i32 1, i32 2>)
  %b = call <2 x i32> @llvm.masked.gather(<2 x ptr> align 2 %each, <2 x i1> %on, <2 x i32> %a)
  call void @llvm.masked.store(<2 x i32> <i32 1, i32 2>, ptr align 8 %q, <2 x i1> %on)
  call void @llvm.masked.scatter(<2 x i32> %b, <2 x ptr> %each, <2 x i1> %on)
  call void @llvm.lifetime.end.p0(ptr %slot)
  ret <2 x i32> %b
}

declare void @g() memory(errnomem: write, target_mem0: read)
""")


@pytest.mark.parametrize("version", [19, 20, 21])
def test_an_older_llvm_reads_the_text(version):
    if not (clang := shutil.which(f"clang-{version}")):
        pytest.skip(f"needs clang-{version}")
    words = [clang, "-cc1", "-emit-llvm-only", "-x", "ir", "-"]
    subprocess.run(words, input=downgrade(NOVELTIES, version), text=True, check=True)


def test_strings_and_alignments_survive_the_way_back():
    def kept(text):
        return [line for line in text.splitlines() if "@text" in line or "%on" in line][2:]

    older = downgrade(NOVELTIES, 19)
    assert 'c" icmp samesign captures(none)"' in older
    assert "(ptr %p, i32 4, <2 x i1> %on, " in older
    assert [line.replace(" align 1 ", " ") for line in kept(normalize(older))] == kept(NOVELTIES)


@pytest.mark.parametrize(
    ("version", "new", "old"),
    [
        (21, "errnomem: write, target_mem0: read", "none, inaccessiblemem: read, errnomem: write"),
        (20, "argmem: read, errnomem: write", "write, argmem: read, inaccessiblemem: none"),
        (20, "read, errnomem: write", "readwrite, argmem: read, inaccessiblemem: read"),
        (19, "read, inaccessiblemem: none, target_mem0: none", "read, inaccessiblemem: none"),
    ],
)
def test_no_access_to_memory_is_forgotten(version, new, old):
    assert downgrade(f"declare void @f() memory({new})", version).endswith(f"memory({old})")


def test_the_output_is_for_the_clang_that_made_the_input():
    module = """
declare void @f(ptr nocapture)
!llvm.ident = !{!0}
!0 = !{!"Debian clang version 19.1.7 (3)"}
"""
    assert "nocapture" in eqcombine.optimize(module).text
    assert "captures(none)" in eqcombine.optimize(module, for_llvm=21).text
    assert "captures(none)" in eqcombine.optimize(module.replace("19.", "22.")).text
