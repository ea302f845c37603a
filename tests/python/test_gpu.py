"""Plans for a GPU, on the stand-in driver. Torch cannot make a tensor there, so the operands are
DLPack capsules of the driver's memory."""

import subprocess
import sys
from pathlib import Path

import pytest
import torch

import sptune
from sptune._fixed import device_checksum

SCRIPT = """
import ctypes, numpy as np, pytest, sptune
from ctypes import byref, c_size_t, c_uint64, c_void_p

driver = ctypes.CDLL("libcuda.so.1")
contents = ctypes.pythonapi.PyCapsule_GetPointer
contents.restype, contents.argtypes = c_void_p, [ctypes.py_object, ctypes.c_char_p]

class OnGpu:
    def __init__(self, host):
        self.host, self.address = host.copy(), c_uint64()
        assert driver.cuMemAlloc_v2(byref(self.address), c_size_t(host.nbytes)) == 0
        driver.cuMemcpyHtoD_v2(self.address, c_void_p(host.ctypes.data), c_size_t(host.nbytes))

    def __dlpack__(self, **_):
        capsule = self.host.__dlpack__()
        data_and_device = (c_uint64 * 2).from_address(contents(capsule, b"dltensor"))
        data_and_device[:] = self.address.value, 2
        return capsule

    def download(self):
        host = self.host
        driver.cuMemcpyDtoH_v2(c_void_p(host.ctypes.data), self.address, c_size_t(host.nbytes))
        return host

graph = sptune.Graph("gen:social,nodes=40,degree=4")
sptune.tune("spmm", graph, F=8, target="cuda", trials=2)
plan, on_cpu = (sptune.plan("spmm", graph, F=8, target=target) for target in ("cuda", "cpu"))
assert (plan.target, plan.source, on_cpu.source) == ("cuda:0", "tuned", "default")

context, stream = c_void_p(), c_void_p()
driver.cuDevicePrimaryCtxRetain(byref(context), 0)
driver.cuCtxPushCurrent_v2(context)
assert driver.cuStreamCreate(byref(stream), 1) == 0
host = np.arange(320, dtype=np.float32).reshape(40, 8)
x, y = OnGpu(host), OnGpu(0 * host)
assert plan(X=x, out=y, stream=stream.value) is y
assert not y.download().any()  # The work waits on that stream.
driver.cuStreamSynchronize(stream)
assert (y.download() == on_cpu(X=host)).all()

for call in (lambda: plan(X=host, out=y), lambda: on_cpu(X=x), lambda: plan(X=x)):
    with pytest.raises(ValueError, match="cuda:0"):
        call()
"""


def test_a_plan_runs_on_the_callers_memory_and_stream(monkeypatch):
    monkeypatch.setenv("LD_LIBRARY_PATH", str(Path(sptune.__file__).parents[2] / "stand-in"))
    done = subprocess.run(
        [sys.executable, "-c", SCRIPT], capture_output=True, text=True, check=False
    )
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize("dtype", [torch.int64, torch.int32, torch.float32, torch.bfloat16])
def test_the_checksum_for_devices_sees_every_change(dtype):
    edges = torch.arange(12).view(2, 6).to(dtype)
    changed = [edges.flip(0), edges.flip(1), edges.view(3, 4), -edges]
    changed += [edges + (edges == k) for k in range(12)]
    assert len({device_checksum(one) for one in [edges, *changed]}) == 1 + len(changed)
    assert device_checksum(edges.T.contiguous().T) == device_checksum(edges)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("name", ["GCNConv", "SAGEConv", "GATConv", "TransformerConv"])
def test_layers_on_a_real_gpu(name):
    layer = getattr(sptune.pyg, name)(8, 8)
    x, edges = torch.randn(50, 8, requires_grad=True), torch.randint(50, (2, 400))
    expected = layer(x, edges)
    with torch.cuda.stream(torch.cuda.Stream()):
        out = layer.cuda()(x.cuda(), edges.cuda()).cpu()
        results = (out, *torch.autograd.grad(out.square().sum(), x))
    layer.cpu()
    again = torch.autograd.grad(layer(x, edges).square().sum(), x)
    torch.testing.assert_close(results, (expected, *again), rtol=1e-3, atol=1e-4)
    assert "PyG" not in sptune.pyg.explain(layer)
