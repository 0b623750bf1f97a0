"""Many files into a folder, taking up where an earlier run stopped."""

import errno
import os
from collections import deque
from collections.abc import Generator, Iterator, Sequence
from dataclasses import asdict
from pathlib import Path

from eqcombine.driver import Driver, Settings
from eqcombine.errors import InputError
from eqcombine.files import InputFile, make_folder, read_bytes, write_atomically
from eqcombine.outcome import FunctionReport
from eqcombine.report import FileReport, Result
from eqcombine.running.fingerprint import digest, fingerprint
from eqcombine.running.store import Store
from eqcombine.terminal import Progress
from frontend.module import Module

JOURNAL = ".eqcombine-journal"
"""In the output folder: what each finished file was made from."""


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
    files: Sequence[InputFile], folder: Path, settings: Settings, progress: Progress
) -> Generator[FileReport]:
    """A report for each file, as it is finished. A bad file does not stop the others."""
    # Under a bisect limit, a file's output depends on the files before it.
    journal = Store(folder / JOURNAL if settings.bisect_limit is None else None)
    with Driver(settings, progress) as driver, journal:
        yield from _Batch(folder, settings, driver, journal, progress).run(files)


class _Batch:
    def __init__(
        self, folder: Path, settings: Settings, driver: Driver, journal: Store, progress: Progress
    ) -> None:
        self._folder = folder
        self._driver = driver
        self._journal = journal
        self._progress = progress
        self._salt = digest(fingerprint(), repr(settings.options), *settings.functions)
        self._settled: deque[FileReport] = deque()

    def run(self, files: Sequence[InputFile]) -> Iterator[FileReport]:
        for (file, source), result in self._driver.optimize_all(self._read(files)):
            while self._settled:
                yield self._settled.popleft()
            yield self._write(file, source, result)
        yield from self._settled

    def _read(
        self, files: Sequence[InputFile]
    ) -> Iterator[tuple[tuple[InputFile, str], Module, int]]:
        """The files that need work, each with its digest. The others are settled at once."""
        for file in files:
            output = self._folder / file.name
            try:
                data = read_bytes(file.path)
                source = self._digest(data)
                functions = self._finished(file, source)
                if functions is None:
                    yield (file, source), self._driver.llvm.read(data, str(file.path)), file.size
                    continue
                report = FileReport(str(file.path), str(output), functions, resumed=True)
            except InputError as error:
                report = FileReport(str(file.path), str(output), error=str(error))
            self._progress.found(file.size, 0)
            self._settled.append(report)

    def _finished(self, file: InputFile, source: str) -> list[FunctionReport] | None:
        output = self._folder / file.name
        entry = self._journal.get(os.fsencode(file.name))
        # After --overwrite, the input is the earlier output.
        if not entry or source not in (entry["input"], entry["output"]) or not output.is_file():
            return None
        if self._digest(read_bytes(output)) != entry["output"]:
            return None
        return [FunctionReport(**each) for each in entry["functions"]]

    def _write(self, file: InputFile, source: str, result: Result) -> FileReport:
        output = self._folder / file.name
        data = self._driver.llvm.encode(result.text, output)
        try:
            make_folder(output.parent)
            write_atomically(output, data)
        except InputError as error:
            if getattr(error.__cause__, "errno", None) in (errno.ENOSPC, errno.EDQUOT):
                raise
            return FileReport(str(file.path), str(output), error=str(error))
        if all(each.status != "failed" for each in result.functions):
            functions = [asdict(each) for each in result.functions]
            entry = {"input": source, "output": self._digest(data), "functions": functions}
            self._journal.put({os.fsencode(file.name): entry})
        return FileReport(str(file.path), str(output), result.functions)

    def _digest(self, data: bytes) -> str:
        return digest(self._salt, data).hex()
