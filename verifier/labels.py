"""Numbering the blocks whose addresses are taken, since a label means nothing."""

import re

from eqcombine.frontend.module import Module, function_symbol
from eqcombine.frontend.reader import read_function
from eqcombine.frontend.syntax import NAME

_ADDRESS = re.compile(rf'"[^"\n]*"|blockaddress\((@{NAME}), (%{NAME})\)')


Labels = tuple[dict[str, int], dict[str, int]]
"""For the source and the target, the number of each block whose address is taken."""


class Numbering:
    """In `module`, a `blockaddress` names its block by its number among those of its function."""

    def __init__(self, module: Module) -> None:
        self.module = module
        self._numbers: dict[str, dict[str, int]] = {}
        text = module.text(module.functions)
        if "blockaddress(" not in text:
            return
        taken = set(_ADDRESS.findall(text))
        for definition in module.functions:
            name = function_symbol(definition)[0]
            if any(function == name for function, _ in taken):
                blocks = read_function(definition, module.context).blocks
                labels = (each.name for each in blocks if (name, each.name) in taken)
                self._numbers[name] = {label: number for number, label in enumerate(labels)}
        self.module = Module(self.numbered(text))

    def numbers(self, definition: str) -> dict[str, int]:
        return self._numbers.get(function_symbol(definition)[0], {})

    def numbered(self, text: str) -> str:
        """Part of the original module, as `module` has it."""
        return _ADDRESS.sub(self._renamed, text) if "blockaddress(" in text else text

    def _renamed(self, address: re.Match[str]) -> str:
        name, label = address.groups()
        return f"blockaddress({name}, %block.{self._numbers[name][label]})" if name else address[0]
