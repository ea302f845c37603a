"""Exports, compiled into C programs that have nothing of sptune's."""

import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse

EXAMPLE = Path(__file__).parents[2] / "examples/export/main.c"
STRICT = ["-Wall", "-Wextra", "-Werror", "-pedantic", "-O1", "-Iout"]

# Takes the inputs from standard input, and writes the output. On a GPU, each operand starts
# SHIFT elements into its memory.
PROGRAM = """
#include "k.h"
#ifdef SHIFT
int cuCtxPushCurrent_v2(void*), cuCtxSynchronize(void), cuMemAlloc_v2(uint64_t*, size_t);
int cuMemcpyHtoD_v2(uint64_t, const void*, size_t), cuMemcpyDtoH_v2(void*, uint64_t, size_t);
#endif
static void check(const char* failure) {
  if (failure) fputs(failure, stderr), exit(1);
}
int main(void) {
  const size_t sizes[] = {SIZES}, count = sizeof sizes / sizeof *sizes;
  float *at[sizeof sizes / sizeof *sizes], *host = NULL;
  k_plan plan;
#ifdef SHIFT
  check(k_open(&plan, "out/k.graph", 0));
  cuCtxPushCurrent_v2(plan.context);
#else
  check(k_open(&plan, "out/k.graph"));
#endif
  for (size_t k = 0; k < count; ++k) {
    at[k] = host = (float*)calloc(sizes[k], 4);
    if (k + 1 < count && fread(host, 4, sizes[k], stdin) != sizes[k]) return 2;
#ifdef SHIFT
    uint64_t address;
    cuMemAlloc_v2(&address, 4 * (sizes[k] + SHIFT));
    cuMemcpyHtoD_v2(address + 4 * SHIFT, host, 4 * sizes[k]);
    at[k] = (float*)address + SHIFT;
#endif
  }
  check(k_run(&plan, OPERANDS));
#ifdef SHIFT
  cuCtxSynchronize();
  cuMemcpyDtoH_v2(host, (uint64_t)at[count - 1], 4 * sizes[count - 1]);
#endif
  k_close(&plan);
  return fwrite(host, 4, sizes[count - 1], stdout) != sizes[count - 1];
}
"""


def build(names, *flags, operands=None, compiler=("cc", "-std=c11")):
    Path("main.c").write_text(PROGRAM)
    sizes = ",".join(f"k_{name}_size" for name in names)
    operands = operands or ",".join(f"at[{k}]" for k in range(len(names)))
    stream = ",NULL" * any("SHIFT" in str(flag) for flag in flags)
    defines = [f"-DSIZES={sizes}", f"-DOPERANDS={operands}{stream}"]
    objects = Path("out").glob("*.o")
    subprocess.run([*compiler, *STRICT, *defines, "main.c", *objects, *flags, "-lm"], check=True)


def run(*inputs, under=()):
    data = b"".join(array.tobytes() for array in inputs)
    return subprocess.run([*under, "./a.out"], input=data, capture_output=True, check=False)


def result(*inputs):
    done = run(*inputs)
    assert (done.returncode, done.stderr) == (0, b"")
    return np.frombuffer(done.stdout, np.float32)


def reals(*shape):
    return np.random.default_rng(len(shape)).random(shape, np.float32)


def matrix(nodes):
    a = scipy.sparse.random_array((nodes, nodes - 7), density=12 / nodes, rng=0, dtype=np.float32)
    scipy.sparse.save_npz("a.npz", a)
    return a


def attend(a, q, k, v):
    scores = np.exp(q @ k.T / np.sqrt(q.shape[1])) * (a.toarray() != 0)
    return scores @ v / np.maximum(scores.sum(axis=1, keepdims=True), 1e-30)


@pytest.mark.parametrize(
    ("schedule", "flags"),
    [(None, ["-fopenmp"]), (None, []), ("row_order A community; row_groups A 2 0", ["-fopenmp"])],
)
def test_a_c_program_runs_spmm(sptune, schedule, flags):
    a, x = matrix(2000), reals(1993, 24)
    Path("steps").write_text(schedule or "")
    given = ["--schedule", "steps"] if schedule else []
    sptune(
        "export",
        "spmm",
        "a.npz",
        "--dim",
        "F=24",
        "--threads",
        3,
        "--name",
        "k",
        "-o",
        "out",
        *given,
    )
    build("XY", *flags)
    np.testing.assert_allclose(result(x), (a @ x).ravel(), rtol=1e-5)
    needed = re.findall(
        r"NEEDED\s+(\w+)", subprocess.check_output(["objdump", "-p", "a.out"], text=True)
    )
    assert set(needed) <= {"libc", "libm", "libgomp"}


def test_workspaces_from_cpp(sptune):
    a, q, kv = matrix(600), reals(600, 16), reals(593, 16)
    sptune(
        "export", "attention", "a.npz", "--dim", "D=16", "--threads", 2, "--name", "k", "-o", "out"
    )
    build("QKVY", "-fopenmp", compiler=("c++", "-std=c++17"))
    np.testing.assert_allclose(result(q, kv, kv), attend(a, q, kv, kv).ravel(), rtol=1e-4)


def test_the_example(sptune):
    sptune("export", "spmm", "gen:uniform,nodes=100,degree=7", "--dim", "F=8", "-o", "out")
    subprocess.run(["cc", *STRICT, "-fopenmp", EXAMPLE, "out/spmm.o", "-lm"], check=True)
    assert "y[0] = 7" in subprocess.check_output(["./a.out", "out/spmm.graph"], text=True)


def test_refusals(sptune):
    matrix(50)
    words = ("export", "spmm", "a.npz", "--dim", "F=2", "-o", "out", "--name")
    assert "C identifier" in sptune.error(*words, "a*/b")
    assert "--values fixed" in sptune.error(
        "export", "csr2bsr", "a.npz", "--values", "call", "-o", "out"
    )
    for dim in ("run", "X_size"):
        Path("k.sp").write_text(f"op k(X: [{dim}]) -> (Y: [{dim}]) {{\n  Y[i] = X[i]\n}}\n")
        assert f"k_{dim} twice" in sptune.error("export", "k.sp", "--dim", f"{dim}=3", "-o", "out")
    sptune(*words, "k")
    build("XY", operands="at[1],at[1]")
    assert b"overlaps" in run(reals(43, 2)).stderr
    packed = bytearray(Path("out/k.graph").read_bytes())
    packed[5] ^= 1
    Path("out/k.graph").write_bytes(packed)
    assert b"damaged" in run().stderr


@pytest.mark.skipif(
    not shutil.which("valgrind") or "avx512f" not in Path("/proc/cpuinfo").read_text(),
    reason="needs a chip with AVX-512, and Valgrind to play one without",
)
def test_a_lesser_chip_is_refused(sptune):
    sptune("export", "spmm", "gen:mesh,nodes=100", "--name", "k", "-o", "out")
    build("XY")
    done = run(under=["valgrind", "--tool=none", "--quiet"])
    assert (done.returncode, b"with AVX-512, which this one lacks" in done.stderr) == (1, True)


@pytest.mark.parametrize("shift", [0, 1])
def test_a_gpu_export_needs_only_the_driver(sptune, monkeypatch, shift):
    a, q, kv = matrix(40), reals(40, 8), reals(33, 8)
    sptune(
        "export",
        "attention",
        "a.npz",
        "--dim",
        "D=8",
        "--target",
        "cuda",
        "--name",
        "k",
        "-o",
        "out",
    )
    driver = sptune.path.parents[1] / "stand-in"
    build("QKVY", f"-DSHIFT={shift}", driver / "libcuda.so.1")
    monkeypatch.setenv("LD_LIBRARY_PATH", str(driver))
    np.testing.assert_allclose(result(q, kv, kv), attend(a, q, kv, kv).ravel(), rtol=1e-4)
    monkeypatch.setenv("STAND_IN_FAIL", "cuInit")
    done = run()
    assert (done.returncode, bool(done.stderr)) == (1, True)


def test_a_gradient_does_not_replace_its_operator(sptune):
    for more in ([], ["--set", "gradient=X"]):
        sptune("export", "spmm", "gen:mesh,nodes=9", "-o", "out", *more)
    assert {path.stem for path in Path("out").iterdir()} == {"spmm", "spmm_gradient"}
    assert "spmm_gradient_dX_size" in Path("out/spmm_gradient.h").read_text()
