"""The order of each value's uses, which IR does not show but the code generator follows.

Clang can print it as `uselistorder` directives at the end of each function. They hold only while
the function stays exactly as it is.
"""

from eqcombine.frontend.module import Module, function_name

_START = "\n\n; uselistorder directives\n"


def use_orders(printed: str) -> dict[str, str]:
    """The directives of each function that has any, by its name."""
    return {
        function_name(text): text[text.rindex(_START) : -len("\n}")]
        for text in Module(printed).functions
        if _START in text
    }


def with_use_order(definition: str, directives: str) -> str:
    return f"{definition.removesuffix('}').rstrip()}{directives}\n}}" if directives else definition
