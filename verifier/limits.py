"""The two ways in which a proof stops: an obligation that fails, and the limit on work."""

_BASE_WORK = 2_500_000
_WORK_PER_INSTRUCTION = 4_000


class Unproved(Exception):
    """An obligation could not be proved. The message names it, and reads on from "could not prove".

    `nodes` are the values that it is about, and `where` the paths that could not be ruled out.
    They show which guesses may be to blame.
    """

    def __init__(self, obligation: str, *nodes: int, where: int = 0) -> None:
        super().__init__(obligation)
        self.nodes, self.where = nodes, where


class OutOfWork(Exception):
    pass


class Budget:
    """The work that is left for one function, in steps of very roughly a microsecond."""

    def __init__(self, instructions: int, share: float) -> None:
        self.left = int(share * (_BASE_WORK + _WORK_PER_INSTRUCTION * instructions))

    def spend(self, steps: int) -> None:
        self.left -= steps
        if self.left < 0:
            raise OutOfWork
