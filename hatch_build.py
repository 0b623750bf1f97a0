"""Compiles the shipped rules while the package is built, to spare each user's first run."""

import subprocess
import sys

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class CompileRules(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, list[str]]) -> None:
        script = "from eqcombine.egraph.saturation.program import precompile; precompile()"
        subprocess.run([sys.executable, "-c", script], cwd=self.root, check=True)
        build_data["artifacts"].append("/eqcombine/egraph/compiled/")
