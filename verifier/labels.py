"""Naming the blocks whose addresses are taken by their places, since a label means nothing."""

import re

from eqcombine.frontend.module import Module, function_symbol
from eqcombine.frontend.reader import read_function
from eqcombine.frontend.syntax import NAME

_ADDRESS = re.compile(rf'"[^"\n]*"|blockaddress\((@{NAME}), (%{NAME})\)')


class Labels:
    """In `module`, equal `blockaddress` constants stand for blocks that a proof pairs."""

    def __init__(self, module: Module) -> None:
        self._original = module
        self._places: dict[str, dict[str, int]] = {}
        text = module.text(module.functions)
        self.module = Module(self.by_place(text)) if "blockaddress(" in text else module

    def by_place(self, text: str) -> str:
        """Part of the original module, as `module` has it."""
        return _ADDRESS.sub(self._renamed, text) if "blockaddress(" in text else text

    def _renamed(self, address: re.Match[str]) -> str:
        name, label = address.groups()
        if not name:
            return address[0]
        if name not in self._places:
            module = self._original
            text = next(each for each in module.functions if function_symbol(each)[0] == name)
            blocks = read_function(text, module.context).blocks
            self._places[name] = {block.name: place for place, block in enumerate(blocks)}
        return f"blockaddress({name}, %block.{self._places[name][label]})"
