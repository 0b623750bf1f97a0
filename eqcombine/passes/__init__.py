"""The stages that improve a function, and the editor through which they all commit."""
