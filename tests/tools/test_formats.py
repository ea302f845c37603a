"""The readers, writers and generators, with SciPy and NumPy as the judges."""

import bz2
import gzip
import lzma
import os
import tarfile
from pathlib import Path

import numpy as np
import pytest
import scipy.io
import scipy.sparse as sp

BANNER = "%%MatrixMarket matrix coordinate real general\n"


def read(sptune, source, *options):
    sptune("gen", source, *options, "-o", "read.npz")
    return sp.load_npz("read.npz")


def read_text(sptune, text, *options, name="a.mtx"):
    Path(name).write_bytes(text.encode())
    return read(sptune, name, *options)


def assert_same(ours, theirs):
    theirs = sp.coo_array(theirs)
    assert (ours.shape, ours.nnz) == (theirs.shape, theirs.nnz)
    assert (ours != theirs).nnz == 0


def random_matrix(rows=12, columns=18, density=0.2):
    return sp.random_array((rows, columns), density=density, rng=0)


@pytest.mark.parametrize("dense", [False, True])
@pytest.mark.parametrize("field", ["real", "integer"])
@pytest.mark.parametrize("symmetry", ["general", "symmetric", "skew-symmetric"])
def test_matrix_market(sptune, dense, field, symmetry):
    a = (random_matrix(9, 9) * 100).toarray().astype(int if field == "integer" else float)
    a = {"general": a[:7], "symmetric": a + a.T, "skew-symmetric": a - a.T}[symmetry]
    scipy.io.mmwrite("a.mtx", a if dense else sp.coo_array(a), symmetry=symmetry)
    assert_same(read(sptune, "a.mtx"), a)


def test_matrix_market_as_people_write_it(sptune):
    text = (
        "\ufeff %matrixMarket MATRIX Coordinate Pattern General\r\n%\r\n\r\n 2  3\t2\n\n1 3 \n2 1"
    )
    assert read_text(sptune, text).toarray().tolist() == [[0, 0, 1], [1, 0, 0]]


def test_a_file_of_many_blocks_keeps_its_entries_and_line_numbers(sptune):
    a = random_matrix(1000, 1000, 0.15)
    scipy.io.mmwrite("a.mtx", a)
    assert_same(read(sptune, "a.mtx"), a)
    lines = Path("a.mtx").read_text().splitlines()
    lines[140_000 - 1] = "1 1 oops"
    Path("a.mtx").write_text("\n".join(lines))
    assert "line 140000: expected a number, but found 'oops'" in sptune.error("info", "a.mtx")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "it is empty"),
        ("1 2\n", "line 1: expected a banner"),
        (BANNER.replace("real", "complex"), "line 1: the matrix is complex"),
        (BANNER.replace("general", "upper"), "'upper' in place of one of: general, symmetric"),
        (BANNER, "rows, columns and entries, but found the end of the file"),
        (BANNER + "3000000000 1 0\n", "line 2: expected a size from 0 to 2147483647"),
        (BANNER.replace("general", "symmetric") + "2 3 0\n", "this one is 2 x 3"),
        (BANNER + "2 2 1\n%\n0 1 1\n", "line 4: expected an index from 1 to 2, but found '0'"),
        (BANNER + "2 2 1\n1 99999999999999999999 1\n", "line 3: expected an index from 1 to 2"),
        (BANNER + "2 2 1\n1 1 1,5\n", "line 3: expected a number, but found '1,5'"),
        (BANNER + "2 2 1\n1 1\n", "line 3: expected 2 indices and a value"),
        (BANNER + "2 2 1\n1 1 1 1\n", "line 3: expected 2 indices and a value"),
        (BANNER + "2 2 900000000000\n1 1 1\n", "announces 900000000000 entries, but 1 follow"),
        (BANNER + "2 2 1\n1 1 1\n2 2 1\n", "announces 1 entries, but 2 follow"),
    ],
)
def test_bad_matrix_market(sptune, text, message):
    Path("bad.mtx").write_text(text)
    error = sptune.error("info", "bad.mtx")
    assert "bad.mtx: " in error
    assert message in error


def test_every_format_and_order_has_one_hash(sptune):
    a = random_matrix()
    order = np.random.default_rng(0).permutation(a.nnz)
    scipy.io.mmwrite("a.mtx", sp.coo_array((a.data[order], (a.row[order], a.col[order])), a.shape))
    names = ["a.mtx", "a.tar.gz"]
    with tarfile.open("a.tar.gz", "w:gz") as archive:
        archive.add("a.mtx", "a/a.mtx")
    for suffix, module in {"gz": gzip, "bz2": bz2, "xz": lzma}.items():
        names.append(f"a.mtx.{suffix}")
        Path(names[-1]).write_bytes(module.compress(Path("a.mtx").read_bytes()))
    for form in ["csr", "csc", "coo"]:
        names.append(f"{form}.npz")
        sp.save_npz(names[-1], a.asformat(form), compressed=form != "csc")
    for name in names:
        assert_same(read(sptune, name), a)
    assert len({sptune.json("info", name)["hash"] for name in names}) == 1


def test_bsr_is_a_matrix_of_numbers(sptune):
    a = sp.bsr_array(random_matrix(), blocksize=(2, 3))
    sp.save_npz("a.npz", a)
    assert_same(read(sptune, "a.npz"), a)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"indices": [0, 2]}, "entry 1 has the coordinate 2 on axis 1, which is outside [0, 2)"),
        ({"indices": [0, 2**32]}, "'indices' holds 4294967296"),
        ({"indices": [0.0, 1.0]}, "'indices' holds real numbers"),
        ({"indptr": [0, 3, 2]}, "the offsets fall from 3 to 2"),
        ({"indptr": [0, 2]}, "'indptr' has 2 elements"),
        ({"data": [1.0]}, "the shape [1], but there are 2 entries"),
        ({"data": [1j, 1j]}, "data.npy: its elements are complex"),
        ({"format": "dia"}, "its format is 'dia'; convert it with .tocsr()"),
        ({"format": "coo"}, "it has no 'row'"),
    ],
)
def test_bad_npz(sptune, change, message):
    good = {
        "format": "csr",
        "shape": [2, 2],
        "indptr": [0, 1, 2],
        "indices": [0, 1],
        "data": [1, 1],
    }
    np.savez("bad.npz", **good | change)
    assert message in sptune.error("info", "bad.npz")


def test_damaged_archives(sptune):
    a = random_matrix(100, 100).tocsr()
    sp.save_npz("a.npz", a, compressed=False)
    whole = Path("a.npz").read_bytes()
    Path("flipped.npz").write_bytes(whole.replace(a.data[7].tobytes(), bytes(8)))
    Path("short.npz").write_bytes(whole[: len(whole) // 2])
    scipy.io.mmwrite("a.mtx", a)
    Path("short.mtx.gz").write_bytes(gzip.compress(Path("a.mtx").read_bytes())[:-200])
    for name in ["flipped.npz", "short.npz", "short.mtx.gz"]:
        assert "damaged or cut short" in sptune.error("info", name)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("edges.txt", "0 1\n"),
        ("weighted.txt", "0 1 3\n"),
        ("edges.tsv", "0\t1\n"),
        ("g", "3 2 0\n"),
    ],
)
def test_other_formats_are_not_guessed_at(sptune, name, text):
    Path(name).write_text(text)
    assert "starts none of the formats" in sptune.error("info", name)


@pytest.mark.parametrize(
    ("text", "shape"),
    [
        ("0\t2\t1\n3\t0\t1\n", [3, 4, 4]),
        ("head\trelation\ttail\n0\t0\t1\n", [1, 2, 2]),
        ("New York\tis in\tUSA\nBoston\tis in\tUSA\n", [1, 3, 3]),
        ('"0"\t"0"\t"8"\n', [1, 9, 9]),
        ("# tags\npost has #tag\n#tag in topic\n", [2, 3, 3]),
        ("007 likes 12\n12 knows 007\n", [2, 2, 2]),
    ],
)
def test_triples(sptune, text, shape):
    Path("a.tsv").write_text(text)
    assert sptune.json("info", "a.tsv")["shape"] == shape


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("g.tsv", "Head\ttail\trelation\na\tb\tr\n", "line 1: the columns are head, tail and rel"),
        ("a.tsv", "0 1 0.5\n", "line 1: expected an id from 0 to 2147483646, but found '0.5'"),
        ("a.tsv", "from type to\n0 1 2\n", "line 2: these are numbers, but earlier lines have"),
        ("a.tsv", "a r b\na b\n", "line 2: expected head, relation and tail"),
        ("a.tns", "1 1 1 1\n1 1 1\n", "line 2: expected 3 indices and a value"),
    ],
)
def test_bad_tensors(sptune, name, text, message):
    Path(name).write_text(text)
    assert message in sptune.error("info", name)


def test_tns_counts_from_one_unless_it_has_a_zero(sptune):
    expected = [[0, 0, 7], [-1.5, 0, 0]]
    for text in ["# from 1\n1 3 7\n2 1 -1.5\n", "0 2 7\n1 0 -1.5\n"]:
        assert read_text(sptune, text, name="a.tns").toarray().tolist() == expected


def test_graph_options(sptune):
    text = BANNER + "3 3 5\n1 2 5\n1 3 6\n3 1 7\n2 2 8\n2 2 9\n"

    def dense(*options):
        return read_text(sptune, text, *options).toarray().tolist()

    assert dense("--transpose") == [[0, 0, 7], [5, 17, 0], [6, 0, 0]]
    assert dense("--undirected") == [[0, 5, 6], [5, 17, 0], [7, 0, 0]]
    assert dense("--self-loops") == [[1, 5, 6], [0, 8, 0], [7, 0, 1]]
    assert read_text(sptune, text, "--nodes", 5).shape == (5, 5)
    assert "--nodes is 2, but this 3 x 3" in sptune.error("info", "a.mtx", "--nodes", 2)
    Path("wide.mtx").write_text(BANNER + "2 3 0\n")
    assert "this one is 2 x 3" in sptune.error("info", "wide.mtx", "--undirected")


@pytest.mark.parametrize("kind", ["social", "uniform", "mesh", "block"])
def test_generated_graphs(sptune, kind):
    recipe = f"gen:{kind},nodes=4096,degree=8,seed=3"
    a = read(sptune, recipe)
    assert a.shape == (4096, 4096)
    assert a.has_canonical_format
    sptune("gen", recipe, "-o", "a.mtx")
    assert_same(a, scipy.io.mmread("a.mtx"))
    degrees = np.diff(a.indptr)
    if kind == "mesh":
        assert_same(a, a.T)
        assert np.median(degrees) == 8
    else:
        assert degrees.mean() == 8
        assert degrees.max() > 100 if kind == "social" else degrees.max() == 8
        assert (a != read(sptune, recipe + "1")).nnz > 0
    if kind == "block":
        assert a.tobsr((8, 8)).nnz == a.nnz
    for nodes in [0, 1, 5]:
        assert sptune.json("info", f"gen:{kind},nodes={nodes},degree={nodes}")["rows"] == nodes


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("gen:tree", "unknown kind 'tree'; the kinds are social, uniform, mesh and block"),
        ("gen:mesh,size=3", "unknown key 'size'"),
        ("gen:mesh,nodes=-1", "'nodes=-1' needs a whole number from 0 to 2147483647"),
        ("gen:uniform,nodes=3,degree=4", "the degree, 4, is more than the 3 nodes"),
        ("gen:social,nodes=2000000000,degree=1000", "the limit is 4294967296"),
        ("missing.mtx", "missing.mtx: cannot read it: No such file"),
        (".", "it is a folder"),
    ],
)
def test_bad_sources(sptune, source, message):
    assert message in sptune.error("info", source)


def test_a_failed_write_leaves_things_as_they_were(sptune):
    Path("kept.npz").write_text("precious")
    Path("a.tns").write_text("1 1 1 1\n")
    assert "only a sparse matrix" in sptune.error("gen", "a.tns", "-o", "kept.npz")
    assert "must end in .mtx or .npz" in sptune.error("gen", "gen:mesh", "-o", "a.csv")
    assert "cannot write it" in sptune.error("gen", "gen:mesh", "-o", "nowhere/a.npz")
    assert sorted(os.listdir()) == ["a.tns", "kept.npz"]
    assert Path("kept.npz").read_text() == "precious"


def matrix_files():
    folder = os.environ.get("SPTUNE_TEST_DATA")
    paths = Path(folder).resolve().rglob("*") if folder else []
    return sorted(path for path in paths if {".mtx", ".npz"} & set(path.suffixes))


@pytest.mark.parametrize("path", matrix_files(), ids=lambda path: path.name)
def test_files_of_the_data_folder(sptune, path):
    """What SciPy reads as a real matrix is read alike; the rest does not crash."""
    try:
        theirs = sp.load_npz(path) if path.suffix == ".npz" else scipy.io.mmread(path)
    except (ValueError, OverflowError):
        assert sptune("info", path, status=None).returncode in (0, 2)
        return
    if np.iscomplexobj(theirs):
        assert "complex" in sptune.error("info", path)
    else:
        assert_same(read(sptune, path), theirs.astype(float))
