"""Loading egglog's native module alone."""

import subprocess
import sys


def test_the_dsl_is_not_built_and_can_still_be_imported_afterwards():
    script = (
        "import sys; from eqcombine.egraph.saturation.native import bindings\n"
        "print('egglog' in sys.modules)\n"
        "import egglog.bindings; print(egglog.bindings.EGraph is bindings.EGraph)"
    )
    printed = subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stdout
    assert printed.split() == [b"False", b"True"]
