from eqcombine.cli import run

run()
