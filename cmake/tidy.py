"""Runs clang-tidy on each source of a finished build, unless it has passed since it was compiled.

The build already knows when a source or one of its headers has changed, so a stamp that is newer
than the object file is all the cache that is needed.
"""

import functools
import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


@functools.cache
def extra_arguments() -> list[str]:
    headers = subprocess.check_output(["g++", "-print-file-name=include"], text=True).strip()
    flags = [
        # Lets clang read GCC's omp.h, which gives the malloc attribute an argument.
        f"-idirafter{headers}",
        "-D__malloc__(f)=__malloc__",
        # libstdc++ 12 calls what it has deprecated in stable_sort. GCC still warns of our own uses.
        "-Wno-deprecated-declarations",
        # Skips the bodies of templates that a file does not use, which saves a quarter of the time.
        "-fdelayed-template-parsing",
        "-Wno-delayed-template-parsing-in-cxx20",
    ]
    return [f"--extra-arg={flag}" for flag in flags]


def passes(build: Path, entry: dict[str, str]) -> bool:
    words = shlex.split(entry["command"])
    compiled = Path(entry["directory"]) / words[words.index("-o") + 1]
    stamp = compiled.with_suffix(".tidy")
    inputs = [stamp, compiled, ROOT / ".clang-tidy"]
    if all(path.exists() for path in inputs) and max(inputs, key=os.path.getmtime) == stamp:
        return True
    command = ["clang-tidy-19", "--quiet", "-p", str(build), *extra_arguments(), entry["file"]]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        print(result.stdout or result.stderr, flush=True)
        return False
    stamp.touch()
    return True


def main() -> int:
    build = Path(sys.argv[1]).resolve()
    entries = [
        entry
        for entry in json.loads((build / "compile_commands.json").read_text())
        if not {build, (ROOT / ".venv").resolve()} & set(Path(entry["file"]).resolve().parents)
    ]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(lambda entry: passes(build, entry), entries))
    print(f"clang-tidy: {sum(results)} of {len(results)} files pass")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
