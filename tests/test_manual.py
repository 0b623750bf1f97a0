"""The README and the manual are true."""

import re
import shlex
import shutil
from dataclasses import fields

import pytest

import eqcombine
from eqcombine.cli import COMMANDS, main
from tests.ir import EXAMPLES, ROOT

README = (ROOT / "README.md").read_text()
PAGES = {page.name: page.read_text() for page in sorted(ROOT.glob("docs/*.md"))}
MARKDOWN = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
SUBCOMMANDS = [*COMMANDS, "rules list", "rules prove"]
OPTION = r"--[a-z][a-z-]+"


def blocks(language, text=README):
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


def test_the_first_example_becomes_the_second():
    before, after = blocks("llvm")
    assert before in (EXAMPLES / "nots.ll").read_text()
    assert after in eqcombine.optimize(before).text


def test_the_commands_succeed(tmp_path, monkeypatch):
    shutil.copytree(EXAMPLES, tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    commands = re.findall(r"^\$ eqcombine (.*)$", "".join(blocks("console")), re.MULTILINE)
    assert commands
    assert {line: main(shlex.split(line)) for line in commands} == dict.fromkeys(commands, 0)


@pytest.mark.parametrize("page", [name for name in PAGES if blocks("python", PAGES[name])])
def test_the_python_examples_run(page, monkeypatch):
    monkeypatch.chdir(ROOT)
    for program in blocks("python", PAGES[page]):
        exec(program, {})


@pytest.mark.parametrize("command", SUBCOMMANDS)
def test_every_option_is_in_the_manual(command, capsys):
    with pytest.raises(SystemExit):
        main([*command.split(), "--help"])
    offered = set(re.findall(OPTION, capsys.readouterr().out))
    assert "--help" in offered
    assert offered <= set(re.findall(OPTION, "".join(PAGES.values())))


@pytest.mark.parametrize("record", [eqcombine.FunctionReport, eqcombine.Totals])
def test_every_field_of_a_report_is_in_the_manual(record):
    assert [each.name for each in fields(record) if f"`{each.name}`" not in PAGES["api.md"]] == []


def test_every_option_in_the_manual_exists(capsys):
    for command in SUBCOMMANDS:
        with pytest.raises(SystemExit):
            main([*command.split(), "--help"])
    offered = set(re.findall(OPTION, capsys.readouterr().out))
    named = set(re.findall(f"`({OPTION})", README + "".join(PAGES.values())))
    assert named - offered == {"--cross", "--fraction"}  # These belong to the benchmarks.


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", MARKDOWN, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    for file, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists()
        assert not anchor or anchor in anchors(target)


@pytest.mark.parametrize("page", PAGES)
def test_the_source_files_that_a_page_names_exist(page):
    paths = re.findall(r"`(\w+/[\w/]*(?:\.(?:py|rules|ll))?)`", PAGES[page])
    sources = [path for path in paths if not path.startswith("build/")]
    homes = (ROOT, ROOT / "eqcombine")
    assert [path for path in sources if not any((home / path).exists() for home in homes)] == []
