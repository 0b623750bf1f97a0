"""Many files into a folder, taking up where an earlier run stopped."""

import errno
import os
from collections import deque
from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from eqcombine.driver import Driver
from eqcombine.errors import InputError
from eqcombine.files import InputFile, make_folder, read_bytes, write_atomically
from eqcombine.frontend.module import Module
from eqcombine.outcome import FunctionReport, fields_of
from eqcombine.report import FileReport, Result
from eqcombine.running.fingerprint import digest, fingerprint
from eqcombine.running.store import Store
from eqcombine.settings import Settings
from eqcombine.terminal import Progress

JOURNAL = ".eqcombine-journal"
"""In the output folder: what each finished file was made from."""

_DISK_FULL = (errno.ENOSPC, errno.EDQUOT)


def refuse_clashes(files: Sequence[InputFile], folder: Path, overwrite: bool) -> None:
    """No two outputs may be one file, and none may be an input unless `overwrite` allows it."""
    inputs = {os.path.realpath(file.path): file for file in files}
    outputs: dict[str, InputFile] = {}
    for file in files:
        output = folder / file.name
        real = os.path.realpath(output)
        if (other := outputs.setdefault(real, file)) is not file:
            raise InputError(f"{other.path} and {file.path} would both be written to {output}")
        if real in inputs and inputs[real] is not file:
            raise InputError(f"the output for {file.path} would replace the input {output}")
        if real in inputs and not overwrite:
            raise InputError(f"{output} is an input; give --overwrite to replace it")


def optimize_files(
    files: Sequence[InputFile],
    folder: Path,
    settings: Settings,
    for_llvm: int | None,
    progress: Progress,
) -> Generator[FileReport]:
    """A report for each file, as it is finished. A bad file does not stop the others."""
    # Under a bisect limit, a file's output depends on the files before it.
    store = Store(folder / JOURNAL if settings.bisect_limit is None else None)
    with Driver(settings, progress) as driver, store:
        journal = _Journal(store, settings, for_llvm)
        yield from _Batch(folder, for_llvm, driver, journal, progress).run(files)


class _Journal:
    """Records a digest of each finished file's input and output. Digests include the options."""

    def __init__(self, store: Store, settings: Settings, for_llvm: int | None) -> None:
        self._store = store
        self._salt = digest(fingerprint(), repr((settings.options, for_llvm)), *settings.functions)

    def digest(self, data: bytes) -> str:
        return digest(self._salt, data).hex()

    def finished(self, name: Path, source: str, output: Path) -> list[FunctionReport] | None:
        """The reports of an earlier run on this source, if its output is still there."""
        entry = self._store.get(os.fsencode(name))
        # After --overwrite, the input is the earlier output.
        if not entry or source not in (entry["input"], entry["output"]) or not output.is_file():
            return None
        if self.digest(read_bytes(output)) != entry["output"]:
            return None
        return [FunctionReport(**each) for each in entry["functions"]]

    def note(self, name: Path, source: str, data: bytes, reports: list[FunctionReport]) -> None:
        if all(each.status != "failed" for each in reports):
            functions = [fields_of(each) for each in reports]
            entry = {"input": source, "output": self.digest(data), "functions": functions}
            self._store.put({os.fsencode(name): entry})


@dataclass(slots=True)
class _Batch:
    folder: Path
    for_llvm: int | None
    driver: Driver
    journal: _Journal
    progress: Progress
    settled: deque[FileReport] = field(default_factory=deque)
    """The reports of files that needed no work or could not be read, until they are yielded."""

    def run(self, files: Sequence[InputFile]) -> Iterator[FileReport]:
        for (file, source), result in self.driver.optimize_all(self._read(files)):
            while self.settled:
                yield self.settled.popleft()
            yield self._write(file, source, result)
        yield from self.settled

    def _read(
        self, files: Sequence[InputFile]
    ) -> Iterator[tuple[tuple[InputFile, str], Module, int]]:
        """The files that need work, each with its digest. The others are settled at once."""
        for file in files:
            output = self.folder / file.name
            try:
                data = read_bytes(file.path)
                source = self.journal.digest(data)
                functions = self.journal.finished(file.name, source, output)
                if functions is None:
                    yield (file, source), self.driver.llvm.read(data, str(file.path)), file.size
                    continue
                report = FileReport(str(file.path), str(output), functions, resumed=True)
            except InputError as error:
                report = FileReport(str(file.path), str(output), error=str(error))
            self.progress.found(file.size, 0)
            self.settled.append(report)

    def _write(self, file: InputFile, source: str, result: Result) -> FileReport:
        output = self.folder / file.name
        data = self.driver.llvm.encode(result.text, output, self.for_llvm)
        try:
            make_folder(output.parent)
            write_atomically(output, data)
        except InputError as error:
            if getattr(error.__cause__, "errno", None) in _DISK_FULL:
                raise
            return FileReport(str(file.path), str(output), error=str(error))
        self.journal.note(file.name, source, data, result.functions)
        return FileReport(str(file.path), str(output), result.functions)
