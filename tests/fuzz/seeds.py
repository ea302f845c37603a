"""seeds.py TARGET FOLDER: writes the inputs that a fuzzer starts from."""

import gzip
import io
import subprocess
import sys
import tarfile
from pathlib import Path

import numpy as np
import scipy.io
import scipy.sparse as sp

ROOT = Path(__file__).resolve().parents[2]

TEXTS = {
    "txt -": "# Nodes: 5 Edges: 2\n# FromNodeId\tToNodeId\n0\t1\n3\t2\n",
    "txt u": "0 1 {'weight': np.float64(2.5), 'c': 'x'}\n1 2 {}\n",
    "txt c": "0 1 2.5 1082040961 # remark\r\n1 2 1e3 1082040999\r\n",
    "txt p": "post has #tag\n#tag in topic\n",
    "csv t": '\ufeffTitle,,\n,,\nweight,"Target",source id\n"0,5",1,0\n2,3.0,1\n',
    "csv r": ',0,1\n0,"a ""b""",c\n1,c,99999999999999999999\n',
    "csv w": "sep=;\ra;b;c\r0;1;1,5\r",
    "csv n": "id|user|item|type\n0|1|2|x\n",
    "tsv -": "9\t0\t8\n7\t1\t9\n",
    "triples r": "tail\thead\trelation\na\tb\tc\n",
    "graph -": "% c\n3 1 111 2\n1 1 1 2 7\n1 1 1 1 7\n1 1 1\n",
    "graph l": "3 1\n2\n1\n\n",
    "gr -": "c x\np max 3 2\nn 1 s\na 1 2 4\na 2 3 1\n",
    "col n": "p edge 3 2\ne 1 2\ne 2 3\n",
    "smtx -": "2, 3, 3\n0 1 3\n2 0 1\n",
    "tns t": "# c\n1 2 1 0.5\n2 1 3 -1\n",
}


def saved(save, *arguments, **keywords):
    buffer = io.BytesIO()
    save(buffer, *arguments, **keywords)
    return buffer.getvalue()


def write_tar(buffer, members):
    with tarfile.open(fileobj=buffer, mode="w", format=tarfile.USTAR_FORMAT) as archive:
        for name, content in members.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))


def tar(members):
    return saved(write_tar, members).rstrip(b"\0") + bytes(1024)


def named_files():
    for start, text in TEXTS.items():
        yield start, text.encode()
    a = sp.coo_array(np.array([[0, 2, 0, 0], [-2, 0, 0, 1], [0, 0, 0, 0], [0, -1, 0, 0]]))
    for matrix in [a, a.toarray() / 2, abs(a)]:
        yield "mtx -", saved(scipy.io.mmwrite, matrix)
    text = saved(scipy.io.mmwrite, abs(a), field="pattern")
    yield "mtx.gz u", gzip.compress(text)
    yield "tar -", tar({"m/m_b.mtx": text, "m/m.mtx": text})
    edges = np.array(a.coords)
    for array in [edges, np.asfortranarray(edges.T.astype(">i2")), a.toarray().astype("f2")]:
        yield "npy -", saved(np.save, array)
    yield "npy r", saved(np.save, edges.astype("u8"))
    archives = [saved(np.savez, edge_index=edges, num_nodes_list=[4], num_edges_list=[4])]
    for matrix in [a, a.tocsr(), a.tocsc(), a.tobsr((2, 2))]:
        archives.append(saved(sp.save_npz, matrix, compressed=False))
    for archive in archives:
        yield "npz -", archive
        # A zip's checksums would stop most changes from reaching the arrays; a tar has none.
        arrays = np.load(io.BytesIO(archive))
        yield "npz b", tar({f"{name}.npy": saved(np.save, arrays[name]) for name in arrays})


def files():
    return [start.encode() + b"\n" + content for start, content in named_files()]


def operators():
    return [path.read_bytes() for path in [*ROOT.glob("ops/*.sp"), *ROOT.glob("examples/*.sp")]]


def schedules():
    """The default schedules, and the examples in the docs."""
    for op in ["spmm", "sddmm", "edge_softmax", "gat", "rgcn", "gemm"]:
        graph = [] if op == "gemm" else ["gen:social,nodes=40,degree=4"]
        for target in ["cpu", "cuda"]:
            command = [ROOT / "build/release/bin/sptune", "show", op, *graph, "--target", target]
            schedule = subprocess.run(command, capture_output=True, check=True).stdout
            yield f"# {op} {target}\n".encode() + schedule
    for page, target in [("schedules.md", b"cpu"), ("cuda.md", b"cuda")]:
        for block in (ROOT / "docs" / page).read_bytes().split(b"```")[1::2]:
            if block.startswith(b"text "):
                yield b"# spmm " + target + block[block.index(b"\n") :]
    yield from (f"# {text}".encode() for text in STEPS)


# Each step that those lack.
STEPS = [
    "spmm\nrow_order A community; row_ranges A 2; sort_degrees A 8; windows A 4; narrow_indices A",
    "spmm\ndegree_buckets A 3; split_hubs A 4; column_blocks A 2; row_groups A 4 1",
    "spmm\nfactor_values A; locate A; stream; prefetch X j 4; cache_write i",
    "spmm\nsplit j 2 -> a b; rfactor b; unroll b; fuse i h -> c; bind c dynamic",
    "gemm\nsplit i 4 -> a b; reorder a k b j; cache_read B a; cache_write a; unroll b",
]

if __name__ == "__main__":
    name, folder = sys.argv[1:]
    seeds = list({"files": files, "operators": operators, "schedules": schedules}[name]())
    Path(folder).mkdir(parents=True)
    for number, seed in enumerate(seeds):
        (Path(folder) / f"seed-{number}").write_bytes(seed)
