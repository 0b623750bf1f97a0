"""One egglog e-graph that serves batch after batch.

Declaring a rule costs more than running it, and more with every table that there is. So the e-graph
is cleared and reused, and a rule is declared only once all the tables that it reads have rows.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from pathlib import Path

from eqcombine.egraph.canonical import SIGNATURES
from eqcombine.egraph.saturation.native import bindings
from eqcombine.egraph.saturation.program import Program
from eqcombine.egraph.saturation.schema import BASE, Declaration, insertion

_NOWHERE = bindings.RustSpan("", 0, 0)
_KEPT = ("Wanted", "Asked", "Proved")
"""The tables that serve every batch."""


class Engine:
    """Text and rows go to egglog through files in `folder`, which is the quickest way."""

    def __init__(self, program: Program, folder: Path) -> None:
        self.program, self.folder = program, folder
        self.egraph = bindings.EGraph()
        self.sizes: dict[str, int] = {}
        """How many rows each table had at the last `declare_ready`."""
        self.leftovers: dict[str, int] = {}
        """How many subsumed rows earlier batches left. No rule can match them, even to delete
        them."""
        self.groups = 0
        """How many groups of types earlier batches have used."""
        self._declared: set[str] = set()
        self._filled: set[str] = set()
        self._sharing: list[str] = []
        """The views and joins that have had a row."""
        self._waiting = {name: list(declarations) for name, declarations in program.waiting.items()}
        self._asks = False
        """Whether a rule that needs a proof has been declared."""
        self._answered: set[tuple[str, str]] = set()
        self._parsed: dict[str, list[bindings._Command]] = {}
        self._include(BASE)
        wanted = "".join(
            each.text for each in program.declarations.values() if each.stage == "wanted"
        )
        self.egraph.run_program(bindings.Input(_NOWHERE, "Wanted", self._file(wanted)))

    def load(self, tables: Mapping[str, list[str]]) -> None:
        heads = dict.fromkeys(line[: line.index("\t")] for line in tables.get("Node", ()))
        self._include(self._text_of(f"in.{name}" for name in heads))
        for name, lines in tables.items():
            path = self._file("\t\n".join([*lines, ""]))  # The last column has egglog's empty type.
            self.egraph.run_program(bindings.Input(_NOWHERE, f"in.{name}", path))
        self.run("(run load)")

    def run(self, schedule: str) -> bool:
        """Run a schedule, and return whether it changed anything."""
        (output,) = self._do(f"(run-schedule {schedule})")
        assert isinstance(output, bindings.RunScheduleOutput)
        return output.report.updated

    def declare_ready(self) -> bool:
        """Declare all that now has rows to read. Return whether that added a view or a join."""
        self._count()
        ready: list[Declaration] = []
        filled = [name for name in (*self._sharing, *self.sizes) if name not in self._filled]
        for name in filled:
            self._filled.add(name)
            for declaration in self._waiting.pop(name, ()):
                if lacking := next(
                    (need for need in declaration.needs if need not in self._filled), ""
                ):
                    self._waiting.setdefault(lacking, []).append(declaration)
                    continue
                ready.append(declaration)
                # Only the `rewrite` stage is always followed by a call of this method. The tables
                # that other stages fill must therefore count as filled already.
                if declaration.stage != "rewrite":
                    filled += declaration.uses
        self._include(self._text_of(declaration.name for declaration in ready))
        self._asks |= any(declaration.stage == "ask" for declaration in ready)
        return any(declaration.stage in ("view", "join") for declaration in ready)

    def prove_matches(self) -> None:
        """Let each rule that needs a proof fire at the types of its matches, if it is proved there.

        This comes just before the rules fire, so it does not matter what earlier batches proved.
        """
        if not (self._asks and self.run("(run ask)")):
            return
        from eqcombine.egraph.saturation.proofs import is_proved

        for key, packed in self._strings("Asked"):
            if (key, packed) not in self._answered:
                self._answered.add((key, packed))
                if is_proved(self.program.extra, key, int(packed)):
                    self._include(insertion("Proved", f'"{key}"', f'(from-string "{packed}")'))

    def clear(self, folder: Path) -> bool:
        """Empty the tables for another batch. Return whether only subsumed nodes are left."""
        self.folder = folder
        self.run("(run clear)")
        self._count()
        self.leftovers = self.sizes
        return all(name.removesuffix(".op") in SIGNATURES for name in self.leftovers)

    def _count(self) -> None:
        (output,) = self._do("(print-size)")
        assert isinstance(output, bindings.PrintAllFunctionsSize)
        self.sizes = {name: size for name, size in output.sizes if size and name not in _KEPT}
        if self.sizes.pop("Filled", 0) > len(self._sharing):
            self._sharing = [name for (name,) in self._strings("Filled")]

    def _strings(self, table: str) -> list[list[str]]:
        """The strings and big integers in each row of a table."""
        (output,) = self._do(f"(print-function {table})")
        assert isinstance(output, bindings.PrintFunctionOutput)
        text = output.termdag.to_string
        return [text(term).split('"')[1::2] for term, _ in output.terms]

    def _do(self, text: str) -> list[bindings._CommandOutput]:
        if text not in self._parsed:
            self._parsed[text] = self.egraph.parse_program(text)
        return self.egraph.run_program(*self._parsed[text])

    def _include(self, text: str) -> None:
        """Parsing from Python copies the whole text for each term in it; a file avoids that."""
        if text:
            self.egraph.run_program(bindings.Include(_NOWHERE, self._file(text)))

    def _file(self, text: str) -> str:
        path = self.folder / "input"
        path.unlink(missing_ok=True)  # ext4 sends a file that was truncated to the disk at once.
        path.write_text(text)
        return str(path)

    def _text_of(self, names: Iterable[str]) -> str:
        text = []
        for name in names:
            if name not in self._declared:
                self._declared.add(name)
                declaration = self.program.declarations[name]
                text += [self._text_of(declaration.uses), declaration.text]
        return "".join(text)
