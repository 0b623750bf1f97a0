"""The README's examples are true."""

import re
import shlex
import shutil
from pathlib import Path

import eqcombine
from eqcombine.cli import main

ROOT = Path(__file__).parents[1]
README = (ROOT / "README.md").read_text()


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", README, re.DOTALL)


def test_the_first_example_becomes_the_second():
    before, after = blocks("llvm")
    assert before in (ROOT / "examples/nots.ll").read_text()
    assert after in eqcombine.optimize(before).text


def test_the_commands_succeed(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    commands = re.findall(r"^\$ eqcombine (.*)$", "".join(blocks("console")), re.MULTILINE)
    assert commands
    assert {line: main(shlex.split(line)) for line in commands} == dict.fromkeys(commands, 0)


def test_links_lead_to_files():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for link in re.findall(r"\]\(([\w./-]+)(?:#[\w-]+)?\)", page.read_text()):
            assert (page.parent / link).exists(), f"{page.name} links to {link}"
