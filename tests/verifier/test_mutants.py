"""Mutants of random programs. One that is proved must give the same results when it is run."""

import random
from collections import Counter
from contextlib import suppress

import eqcombine
from eqcombine.frontend.llvm import InvalidIRError, normalize
from eqcombine.frontend.module import Module
from eqcombine.verifier.pair import Pair
from tests.memory_programs import PRELUDE, Program, results
from tests.verifier.mutations import KINDS, mutated

MUTANTS = 12


def test_a_proved_mutant_behaves_as_its_source():
    verdicts = sum(map(judge_mutants, range(4)), Counter())
    assert verdicts["proved"], "the JIT was never asked"
    assert verdicts["undecided"]


def judge_mutants(seed):
    text = PRELUDE + Program(seed, length=3).text
    source = Module(normalize(text))
    target = Module(eqcombine.optimize(text, functions=f"f{seed}", jobs=0).text)
    expected, dice, verdicts = results(text, [seed]), random.Random(seed), Counter()
    *others, function = target.functions
    for number in range(MUTANTS):
        if changed := mutated(function, KINDS[number % len(KINDS)], dice):
            with suppress(InvalidIRError):
                mutant = Module(normalize(target.text([*others, changed])))
                pair = Pair(source, mutant).functions(source.functions[-1], mutant.functions[-1])
                status = pair.decide(refutes=False)[0]
                verdicts[status] += 1
                if status == "proved":
                    assert results(mutant.text(mutant.functions), [seed]) == expected, changed
    return verdicts
