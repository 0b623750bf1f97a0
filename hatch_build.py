"""The build hook. It compiles the shipped rules, and for a wheel the busiest modules as well."""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

_COMPILE_RULES = "from eqcombine.egraph.saturation.program import precompile; precompile()"

_COMPILE_MODULES = """
import sys
from mypyc.build import mypycify
from setuptools import setup

unchecked = ["--ignore-missing-imports", "--follow-imports=silent", "--no-site-packages"]
extensions = mypycify(
    unchecked + sys.argv[1:], opt_level="1", debug_level="0", multi_file=True,
    group_name="eqcombine.native",
)
extensions[0].include_dirs.append("build/eqcombine")
setup(ext_modules=extensions, packages=[], script_args=["-q", "build_ext", "--build-lib=lib"])
"""


class Compile(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        subprocess.run([sys.executable, "-c", _COMPILE_RULES], cwd=self.root, check=True)
        build_data["artifacts"].append("/eqcombine/egraph/compiled/")
        if version != "editable":
            self._compile_modules(build_data)

    def _compile_modules(self, build_data: dict[str, Any]) -> None:
        """Without a C compiler, the wheel holds only the source, which gives the same results."""
        self._scratch = TemporaryDirectory()
        scratch = Path(self._scratch.name)
        (scratch / "eqcombine").symlink_to(Path(self.root, "eqcombine"))
        modules = [
            f"eqcombine/{folder}/{name}.py"
            for folder, names in self.config["compiled"].items()
            for name in names
        ]
        command = [sys.executable, "-c", _COMPILE_MODULES, *modules]
        if subprocess.run(command, cwd=scratch, check=False).returncode:
            self.app.display_warning("No module was compiled, so eqcombine will be slower.")
            return
        for path in (scratch / "lib").rglob("*.so"):
            build_data["force_include"][str(path)] = str(path.relative_to(scratch / "lib"))
        build_data.update(pure_python=False, infer_tag=True)
