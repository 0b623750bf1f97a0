"""The programs, and how pinned Debian packages become their IR."""

from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.processes import run

SOURCES = Path(__file__).resolve().with_name("programs")

VERSIONS = {
    "fonts-dejavu-core": "2.37-6",
    "libfmt-dev": "9.1.0+ds1-2",
    "libjsmn-dev": "1.1.0-2",
    "libstb-dev": "0.0~git20220908.8b5f1f3+ds-1",
    "libtinyobjloader-dev": "2.0.0~rc10+dfsg-2+b1",
    "libxxhash-dev": "0.8.1-1",
    "picojson-dev": "1.3.0+git20210118.111c9be-2",
    "rapidjson-dev": "1.1.0+dfsg2-7.1",
    "zlib1g-dev": "1:1.2.13.dfsg-1+deb12u1",
}
"""Of Debian 12."""

STAGES = {"raw": "always-inline,function(lower-expect,sroa,simplifycfg)", "o2": "default<O2>"}
"""The passes between clang's front end and the optimizer under test."""


@dataclass(frozen=True, slots=True)
class Program:
    """Paths are relative to `SOURCES`, except those in `usr/`, which come from a package."""

    source: str
    packages: tuple[str, ...]
    arguments: tuple[str, ...] = ()
    tuned: bool = False
    """Whether its library was among the code that the rules and costs were developed on."""


_STB = ("libstb-dev",)
_FONT = "usr/share/fonts/truetype/dejavu/DejaVuSans.ttf"
_ENOUGH = "usr/share/doc/zlib1g-dev/examples/enough.c"

PROGRAMS = {
    Path(each.source).stem: each
    for each in [
        Program(_ENOUGH, ("zlib1g-dev",), ("60", "6", "13"), tuned=True),
        Program("fmt.cpp", ("libfmt-dev",), tuned=True),
        Program("stb_image.c", _STB, ("picture.png", "picture.jpg"), tuned=True),
        Program("xxhash.c", ("libxxhash-dev",), tuned=True),
        Program("jsmn.c", ("libjsmn-dev",)),
        Program("picojson.cpp", ("picojson-dev",)),
        Program("rapidjson.cpp", ("rapidjson-dev",)),
        Program("stb_image_resize.c", _STB),
        Program("stb_image_write.c", _STB),
        Program("stb_sprintf.c", _STB),
        Program("stb_truetype.c", (*_STB, "fonts-dejavu-core"), (_FONT,)),
        Program("tinyobj.cpp", ("libtinyobjloader-dev",)),
    ]
}


class Corpus:
    """Packages are unpacked into `folder` once, and never installed."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder.resolve()
        self._root = self._folder / "packages"

    def source(self, name: str) -> tuple[Path, list[str]]:
        """A program's one file, and the flags that it is compiled with."""
        program = PROGRAMS[name]
        for package in program.packages:
            self._unpack(package)
        maps = [f"-ffile-prefix-map={each}=." for each in (SOURCES, self._root)]
        return self._locate(program.source), [
            "-DNDEBUG",
            "-w",
            *maps,
            f"-I{self._root}/usr/include",
        ]

    def build(self, name: str, stage: str) -> Path:
        (source, flags), ir = self.source(name), self._folder / stage / f"{name}.ll"
        ir.parent.mkdir(parents=True, exist_ok=True)
        front_end = ["-O2", "-Xclang", "-disable-llvm-passes", "-S", "-emit-llvm"]
        run("clang-22", *front_end, *flags, source, "-o", ir)
        ir.write_bytes(run("opt-22", "-S", f"-passes={STAGES[stage]}", ir).output)
        return ir

    def arguments(self, name: str) -> list[Path | str]:
        """For a run in `SOURCES`."""
        words = PROGRAMS[name].arguments
        return [self._root / word if word.startswith("usr/") else word for word in words]

    def _locate(self, path: str) -> Path:
        return (self._root if path.startswith("usr/") else SOURCES) / path

    def _unpack(self, package: str) -> None:
        pinned = f"{package}={VERSIONS[package]}"
        if not (self._root / pinned).exists():
            self._root.mkdir(parents=True, exist_ok=True)
            with TemporaryDirectory() as scratch:
                run("apt-get", "download", pinned, folder=Path(scratch))
                run("dpkg-deb", "--extract", *Path(scratch).glob("*.deb"), self._root)
            (self._root / pinned).touch()
