"""A few instructions, optimized as a function of the arguments that they name."""

import re

import eqcombine


def checked(text, **options):
    """The result for a module, on which nothing may fail or be refuted."""
    result = eqcombine.optimize(text, jobs=0, **options)
    assert result.totals.failed == result.totals.refuted == 0
    return result


def result_of(arguments, body, after="", **options):
    """The instructions are parted by semicolons or lines. `use T %v` gives a value another user."""
    body = re.sub(r"\buse (.*? %\w+)", r"call void (...) @use(\1)", body.replace(";", "\n"))
    returned = re.search(r"ret (.*) \S+\s*$", body)[1]
    text = f"declare void @use(...)\ndefine {returned} @f({arguments}) {{\n{body}\n}}\n{after}"
    return checked(text, **options)


def optimized(arguments, body, after="", **options):
    return result_of(arguments, body, after, **options).text


def operations(text):
    """The operation of each instruction that has a result, in order."""
    found = re.findall(r"= (?:call [^@]*@llvm\.)?(\w+)", text)
    return " ".join(found)
