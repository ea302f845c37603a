"""The `sptune` command of a wheel. It lies outside the package, so as not to load NumPy."""

import os
import signal
import sys


def expose_libtorch() -> None:
    """The tuner looks for torch beside this file, but pip also accepts one in another folder."""
    if os.path.isdir(os.path.join(os.path.dirname(__file__), "torch")):
        return
    from importlib.util import find_spec

    torch = find_spec("torch")
    if torch is not None and torch.origin is not None:
        folders = os.environ.get("LD_LIBRARY_PATH", "").split(":")
        folders.append(os.path.join(os.path.dirname(torch.origin), "lib"))
        os.environ["LD_LIBRARY_PATH"] = ":".join(dict.fromkeys(filter(None, folders)))


def main() -> None:
    # Python ignores these, and the command would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    program = os.path.join(os.path.dirname(__file__), "sptune", "bin", "sptune")
    os.environ["SPTUNE_PYTHON"] = sys.executable  # For `sweep` and `report`.
    expose_libtorch()
    os.execv(program, [program, *sys.argv[1:]])
