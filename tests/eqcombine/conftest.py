from tests.eqcombine.browser import browser_fixture  # noqa: F401
from tests.eqcombine.harness import shell_fixture  # noqa: F401
