"""Whole projects, from Debian's source packages, and the benchmark programs as projects."""

import shutil
from dataclasses import dataclass
from pathlib import Path

from benchmarks.corpus import PROGRAMS, SOURCES, Corpus
from benchmarks.processes import run


@dataclass(frozen=True, slots=True)
class Project:
    files: list[Path]
    flags: list[str]
    arguments: list[Path | str]
    """For a run in `SOURCES`."""


@dataclass(frozen=True, slots=True)
class _Package:
    source: str
    """Its name and version in Debian 12."""
    patterns: tuple[str, ...]
    left_out: tuple[str, ...] = ()
    flags: tuple[str, ...] = ()


_PACKAGES = {
    "lua": _Package("lua5.4=5.4.4-3+deb12u1", ("src/*.c",), ("luac.c",), ("-Dluai_makeseed(L)=1",)),
    "zlib": _Package(
        "zlib=1:1.2.13.dfsg-1", ("*.c", "test/minigzip.c"), flags=("-DHAVE_UNISTD_H",)
    ),
    "bzip2": _Package(
        "bzip2=1.0.8-5",
        ("*.c",),
        ("bzip2recover.c", "dlltest.c", "mk251.c", "spewG.c", "unzcrash.c"),
    ),
}

NAMES = [*_PACKAGES, *PROGRAMS]


def is_tuned(name: str) -> bool:
    """Whether the optimizer was developed on it."""
    return name in _PACKAGES or PROGRAMS[name].tuned


def project(name: str, folder: Path) -> Project:
    if name in PROGRAMS:
        corpus = Corpus(folder)
        source, flags = corpus.source(name)
        return Project([source], flags, corpus.arguments(name))
    package = _PACKAGES[name]
    root = _unpacked(package.source, folder.resolve())
    found = (file for pattern in package.patterns for file in sorted(root.glob(pattern)))
    files = [file for file in found if file.name not in package.left_out]
    # The compressors are run on their own source.
    (text := root / "all.txt").write_bytes(b"".join(file.read_bytes() for file in files))
    arguments: list[Path | str] = [SOURCES / "mixed.lua"] if name == "lua" else ["-c", text]
    return Project(files, ["-w", f"-I{root}", *package.flags], arguments)


def _unpacked(source: str, folder: Path) -> Path:
    """Upstream's own files, without Debian's patches."""
    root = folder / "sources" / source.partition("=")[0]
    if not root.exists():
        downloads = root.with_name("downloads")
        shutil.rmtree(downloads, ignore_errors=True)
        downloads.mkdir(parents=True)
        run("apt-get", *_source_lists(folder / "apt"), "source", "-d", source, folder=downloads)
        run("dpkg-source", "--skip-patches", "-x", *downloads.glob("*.dsc"), root)
    return root


def _source_lists(folder: Path) -> list[str]:
    """apt's options for lists of source packages that are kept apart from the system's lists."""
    settings = {
        "Etc::sourcelist": "/dev/null",
        "Etc::sourceparts": folder,
        "State::lists": folder / "lists",
    }
    options = [f"-oDir::{name}={value}" for name, value in settings.items()]
    (folder / "lists/partial").mkdir(parents=True, exist_ok=True)
    system = Path("/etc/apt/sources.list.d/debian.sources").read_text()
    (folder / "debian.sources").write_text(system.replace("Types: deb", "Types: deb-src"))
    run("apt-get", *options, "update")
    return options
