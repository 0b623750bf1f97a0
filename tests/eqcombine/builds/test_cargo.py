import subprocess
from pathlib import Path

import pytest


@pytest.fixture
def workspace(shell, need, monkeypatch):
    """A program, a library, a procedural macro and a build script, each with a number to mark."""
    need("cargo", "clang-22", "ar")
    monkeypatch.chdir(shell.write("the café's/Cargo.toml").parent)

    def package(name, rest=""):
        return f'[package]\nname = "{name}"\nversion = "0.1.0"\nedition = "2021"\n{rest}'

    shell.write(
        "Cargo.toml",
        package("program", '[dependencies]\nlibrary.path = "library"\nmacros.path = "macros"\n'),
        '[profile.release]\nopt-level = "s"\n',
    )
    shell.write("build.rs", 'fn main() { println!("cargo:rustc-env=BUILT={}", 1111); }')
    shell.write("library/Cargo.toml", package("library"))
    shell.write(
        "library/src/lib.rs",
        "#[inline(never)] pub fn number(x: usize) -> usize { x * 1111 }",
    )
    shell.write("macros/Cargo.toml", package("macros", "[lib]\nproc-macro = true\n"))
    shell.write(
        "macros/src/lib.rs",
        "use proc_macro::TokenStream as T;\n",
        '#[proc_macro] pub fn word(_: T) -> T { "\\"word\\"".parse().unwrap() }',
    )
    shell.write(
        "src/main.rs",
        "fn main() {\n",
        "    let one = std::env::args().count();\n",
        '    print!("{} {} ", one * 1111, library::number(one));\n',
        '    print!("{} {}", env!("BUILT"), macros::word!());\n}\n',
    )


def test_programs_and_libraries_are_optimized_and_kept_apart_from_rustcs(shell, workspace):
    assert (shell("cargo run --release -q"), shell.err) == (0, "")
    assert shell.out == "2222 2222 1111 word"
    assert [path for path in Path("target").rglob("*") if ".rcgu." in path.name] == []
    assert subprocess.getoutput("cargo run --release -q") == "1111 1111 1111 word"
    assert shell("cargo run --release") == 0
    assert (shell.out, "Compiling" in shell.err) == ("2222 2222 1111 word", False)


def test_under_lto_the_whole_program_is_optimized(shell, workspace, monkeypatch):
    monkeypatch.setenv("CARGO_PROFILE_RELEASE_LTO", "fat")
    monkeypatch.setenv("CARGO_PROFILE_RELEASE_OPT_LEVEL", "2")
    assert (shell("cargo run --release -q"), shell.err) == (0, "")
    assert shell.out == "2222 2222 1111 word"


def test_what_is_left_to_rustc_is_said_once(shell, workspace, monkeypatch):
    monkeypatch.setenv("RUSTFLAGS", "-C code-model=large")
    assert shell("cargo run --release -q") == 0
    assert shell.out == "1111 1111 1111 word"
    assert shell.err.count("left to rustc: clang cannot follow -C code-model") == 1


def test_a_rustc_with_a_newer_llvm_is_refused(shell, workspace, monkeypatch):
    rustc = shell.write("rustc", "#!/bin/sh\necho 'LLVM version: 23.1.0'")
    rustc.chmod(0o755)
    monkeypatch.setenv("RUSTC", str(rustc.absolute()))
    assert shell("cargo build --release") != 0
    assert "rustc has LLVM 23" in shell.err
