"""Running the programs of a build."""

import errno
import os
import re
import subprocess
from collections.abc import Mapping, Sequence
from tempfile import NamedTemporaryFile

from eqcombine.files import reporting

Finished = subprocess.CompletedProcess[bytes]


def call(words: Sequence[str], variables: Mapping[str, str] = {}) -> int:
    """With our own standard streams, and these additions to the environment."""
    return run(words, variables=variables, stdout=None, stderr=None).returncode


def run(
    words: Sequence[str],
    stdin: bytes | None = None,
    variables: Mapping[str, str] = {},
    stdout: int | None = subprocess.PIPE,
    stderr: int | None = subprocess.PIPE,
) -> Finished:
    """The status of a program that a signal ends is the one that a shell would give."""

    def start(words: Sequence[str]) -> Finished:
        # A build may pass files as descriptors, and make passes its job server that way.
        environment = {**os.environ, **variables}
        return subprocess.run(
            words, input=stdin, stdout=stdout, stderr=stderr, env=environment, close_fds=False
        )

    with reporting("run", words[0]):
        try:
            finished = start(words)
        except OSError as error:
            if error.errno != errno.E2BIG:
                raise
            with NamedTemporaryFile(buffering=0) as file:
                file.write(os.fsencode("\n".join(map(_escaped, words[1:]))))
                finished = start([words[0], f"@{file.name}"])
    if finished.returncode < 0:
        finished.returncode = 128 - finished.returncode
    return finished


def complaint(finished: Finished) -> str:
    """The first line that a program wrote on standard error."""
    lines = finished.stderr.decode(errors="replace").strip().splitlines()
    return lines[0][:200] if lines else f"exit status {finished.returncode}"


def _escaped(word: str) -> str:
    """As in a response file."""
    return re.sub(r"""[\s\\'"]""", r"\\\g<0>", word)
