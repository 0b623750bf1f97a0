"""Outcomes and proofs of rules, kept between runs under everything that they depend on."""

from collections.abc import Iterable
from functools import cached_property, lru_cache
from itertools import starmap
from pathlib import Path

from eqcombine.files import make_folder
from eqcombine.options import Options, RuleFile
from eqcombine.outcome import FunctionReport, Outcome, Task, fields_of
from eqcombine.running.fingerprint import digest, fingerprint
from eqcombine.running.store import Store

# Thousands of functions may reach the same large table.
_digest_once = lru_cache(maxsize=1024)(digest)


class Cache:
    """Without a folder it keeps nothing."""

    def __init__(self, folder: Path | None, options: Options) -> None:
        if folder:
            make_folder(folder)
        self.store = Store(folder and folder / "eqcombine.sqlite")
        self._options = options

    def outcome(self, task: Task) -> Outcome | None:
        found = self.store and self.store.get(self._key(task))
        return Outcome(found[0] or task.text, FunctionReport(**found[1])) if found else None

    def keep(self, finished: Iterable[tuple[Task, Outcome]]) -> None:
        """A failure may be the machine's, so it is tried again."""
        if self.store:
            self.store.put(
                {
                    self._key(task): [
                        "" if new.text == task.text else new.text,
                        fields_of(new.report),
                    ]
                    for task, new in finished
                    if new.report.status != "failed"
                }
            )

    def is_proved(self, rules: RuleFile) -> bool:
        return bool(self.store and self.store.get(digest(fingerprint(), rules.text)))

    def keep_proof(self, rules: RuleFile) -> None:
        if self.store:
            self.store.put({digest(fingerprint(), rules.text): True})

    @cached_property
    def _salt(self) -> bytes:
        return digest(fingerprint(), repr(self._options))

    def _key(self, task: Task) -> bytes:
        context = task.context
        definitions = b"".join(starmap(_digest_once, context.definitions.items()))
        return digest(
            self._salt,
            task.text,
            context.datalayout,
            context.triple,
            definitions,
            repr((task.change_limit, task.machine, task.use_order)),
        )
