"""LLVM's code generator, in processes whose crash costs only one compile."""

from contextlib import AbstractContextManager

from eqcombine.extract.measure.codegen import Compiled, Request, UncompilableError, compile_module
from eqcombine.running.worker import CrashError, Worker


class CodeGenerator(AbstractContextManager["CodeGenerator"]):
    """A process that has compiled WebAssembly makes other code for the rest, so it has its own."""

    def __init__(self) -> None:
        self._workers: dict[bool, Worker] = {False: Worker("native"), True: Worker("wasm")}

    def __exit__(self, *_: object) -> None:
        for worker in self._workers.values():
            worker.close()

    def compile(self, request: Request) -> Compiled:
        worker = self._workers[request.target.triple.startswith("wasm")]
        try:
            return worker.call(compile_module, request)
        except CrashError as crash:
            raise UncompilableError(f"the code generator {crash}") from None
        except RuntimeError as error:
            raise UncompilableError(" ".join(str(error).split())[:200]) from None
