from tests.eqcombine.harness import shell_fixture  # noqa: F401
