"""Edge lists as programs and people write them. The expected matrices are written out by hand."""

import csv
import gzip
import zipfile
from pathlib import Path

import numpy as np
import pytest
import scipy.io
import scipy.sparse as sp

# The edges 0 -> 1 and 2 -> 0, without weights and with 0.5 and 3.
PLAIN = [[0, 0, 1], [1, 0, 0], [0, 0, 0]]
WEIGHTED = [[0, 0, 3], [0.5, 0, 0], [0, 0, 0]]


def write(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    content = text.encode()
    Path(name).write_bytes(gzip.compress(content) if name.endswith(".gz") else content)
    return name


def read(sptune, source, *options):
    """The matrix, and what was said on standard error."""
    notes = sptune("gen", source, *options, "-o", "read.npz").stderr
    return sp.load_npz("read.npz").toarray().tolist(), notes


def mapping(name):
    with open(name, newline="", encoding="utf-8") as file:
        return list(csv.reader(file))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("0 1\n2 0", PLAIN),
        ("# Directed graph\n# Nodes: 3 Edges: 2\n# FromNodeId\tToNodeId\n0\t1\n2\t0\n", PLAIN),
        ("% asym unweighted\n% 2 3 3\n  0   1 \n\n# between\n2\t0 # after\n", PLAIN),
        ("0 1 {}\n2 0 {}\n", PLAIN),
        ("src,dst\n0,1\nsrc,dst\n2,0\n", PLAIN),
        ("0 1 {'weight': 0.5}\n2 0 {'weight': np.int64(3)}\n", WEIGHTED),
        ("0.000000000000000000e+00 1.000000000000000000e+00\n2.0 0.0\n", PLAIN),
        ("0,1\r2,0\r", PLAIN),
        ("0, 1\r\r\n2, 0\r\r\n", PLAIN),
        ("0|1\n2|0\n", PLAIN),
        ("from,to\n0,1\n2,0\n", PLAIN),
        ("Target Id,Source Id\n1,0\n0,2\n", PLAIN),
        ("# dst src\n1 0\n0 2\n", PLAIN),
        (",source,target,weight\n0,0,1,0.5\n1,2,0,3.0\n", WEIGHTED),
        ("\tsrc\tdst\n0\t0\t1\n1\t2\t0\n", PLAIN),
        ('"","from","to"\n"1",0,1\n"2",2,0\n', PLAIN),
        ("weight,target,source\n0.5,1,0\n+3,0,2\n", WEIGHTED),
        (
            '\ufeffLinks, 2024;;\r\n;;\r\n"From";"To";"Weight"\r\n"0";"1";"0,5"\r\n;;\r\n2;0;3',
            WEIGHTED,
        ),
        ("sep=;\n;src;dst;\n;0;1;\n;2;0;\n", PLAIN),
        ("Edges of the first 3 nodes\n\nsource target\n0 1\n2 0\n", PLAIN),
    ],
)
def test_plain_cases_need_no_word(sptune, text, expected):
    assert read(sptune, write("edges.txt", text)) == (expected, "")


@pytest.mark.parametrize(
    ("text", "expected", "note"),
    [
        ("0 1 0.5\n2 0 3\n", WEIGHTED, "column 3 is taken for weights; --columns 1,2 leaves it"),
        ("0,1,{'size': 2, 'weight': 0.5}\n2,0,{'weight': 3}\n", WEIGHTED, "all attributes but"),
        ("src,dst,value,weight\n0,1,9,0.5\n2,0,9,3\n", WEIGHTED, "left out: 'value'"),
        ("src_name,src_id,dst_name,dst_id\na,0,b,1\na,2,a,0\n", PLAIN, "left out: 'src_name'"),
        ("0,1,1\n1,0,0\n2,0,0\n", [[0, 0, 0], [1, 0, 0], [0, 0, 0]], "if it is an index"),
        ("0 1 0,5\n2 0 3\n", WEIGHTED, "column 3 is taken for weights"),
        ("0 1 1082040961\n2 0 1082155839\n", PLAIN, "left out: column 3"),
        ("0,1,0.5,1289241911\n2,0,3,1289241941\n", PLAIN, "left out: column 3, column 4"),
        ("0,1,friend\n2,0,foe\n", PLAIN, "left out: column 3"),
        ("source,target,year\n0,1,1999\n2,0,2004\n", PLAIN, "left out: 'year'"),
        ("# FromNodeId\tToNodeId\tSign\n0\t1\t-1\n2\t0\t1\n", PLAIN, "left out: 'Sign'"),
        ('src,dst,w,remark\n0,1,0.5,"a, ""b"""\n2,0,3\n', WEIGHTED, "left out: 'remark'"),
        ("id,user,item\n7,0,1\n8,2,0\n", PLAIN, "edges send from 'user' to 'item'"),
        (",0,1\n0,0,1\n1,2,0\n", PLAIN, "line 1 is taken for a header"),
        ("My graph,\n0,1\n2,0\n", PLAIN, "line 1 is taken for a title: 'My graph,'"),
        ("# Nodes: 3 Edges: 7\n0 1\n2 0\n", PLAIN, "announces 7 edges, but 2 follow"),
    ],
)
def test_guesses_are_told(sptune, text, expected, note):
    matrix, notes = read(sptune, write("edges.csv", text))
    assert matrix == expected
    assert note in notes


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("0 1\nx 2\n1 2\n", "line 2: expected a node's id, from 0 to 2147483646, but found 'x'"),
        ("0 x\n1 2\n2 3\n", "line 1: expected a node's id"),
        ("al,bo\nbo,cy\n", "found 'al'; for names or other ids, --relabel"),
        ("0,1\n#N/A,2\n", "line 2: column 1 has a spreadsheet's error, '#N/A'"),
        ("#REF!,2\n0,1\n", "line 1: column 1 has a spreadsheet's error"),
        ("0 1\n-1 2\n", "line 2: expected a node's id"),
        ("0 1\n1.5 2\n", "line 2: expected a node's id"),
        ("0 116374117927631468606\n", "--relabel"),
        ("0 2000000000\n", "its ids reach 2000000000 in only 1 edges; --relabel"),
        ("0 1\n1 2\n2\n", "line 3: expected 2 fields, but found 1"),
        ("0 1 2 3\n1 2\n2 3\n", "line 1: expected 2 fields, but found 4"),
        ("src,dst\n0,1,5\n", "line 1: the header has 2 names for 3 fields"),
        ("src,dst\n0,1,5\n0,1\n", "line 2: expected 2 fields, but found 3"),
        ("row,col,data\n0,1,5\n", "line 1: to SciPy a row is an edge's target"),
        ("3 9\n" + "0 1\n" * 9, "line 1 seems to count the nodes and edges"),
        ("3 4 9\n" + "1 4 1\n" * 9, "line 1 seems to count"),
        ("0 1 2 3 4 5 6 7 8\n1 2 3 4 5 6 7 8 0\n", "may be a dense matrix or an edge_index"),
        ("Mr Hi Mrs Lo\n", "may be names with spaces"),
        ("src,dst,w\n0,1,2\n0,,1\n", "line 3: column 2 is empty"),
        ("src,dst,w\n0,1,2\n1,2,n/a\n", "line 3: expected a weight, but found 'n/a'"),
        ("src,dst,w\n0,1,2\n1,2,nan\n", "line 3: expected a weight"),
        ('src,dst,w\n0,1,"1,234"\n', "may mark decimals or thousands"),
        ("src;dst;w\n0;1;2,5\n1;2;1.234\n", "has a point, but others have a decimal comma"),
        ('src,dst,note\n0,1,"two\nlines"\n', "line 2: a field in quotes must end with one"),
        ("source,target\n", "it has no edges"),
        ("# nothing\n", "it has no edges"),
    ],
)
def test_refusals(sptune, text, message):
    error = sptune.error("info", write("edges.csv", text))
    assert "edges.csv: " in error
    assert message in error


def test_what_is_not_utf8_text_is_named(sptune):
    Path("wide.txt").write_text("0\t1\n", encoding="utf-16")
    assert "UTF-16 text; save it as UTF-8" in sptune.error("info", "wide.txt")
    with zipfile.ZipFile("book.xlsx", "w") as book:
        book.writestr("xl/workbook.xml", "<workbook/>")
    assert "save the sheet as CSV" in sptune.error("info", "book.xlsx")


def test_columns(sptune):
    table = write("a.csv", "when,b,rating,a\n2020-01-01,1,0.5,0\n2020-01-02,0,3,2\n")
    assert read(sptune, table, "--columns", "a,b,Rating") == (WEIGHTED, "")
    assert read(sptune, table, "--columns", "4,2") == (PLAIN, "")
    assert "--columns has 'c', which is" in sptune.error("info", table, "--columns", "c,b")
    assert "--columns needs SOURCE,TARGET" in sptune.error("info", table, "--columns", "4")
    assert "a column twice" in sptune.error("info", table, "--columns", "a,4")


def test_ids_are_kept_and_the_shape_is_printed(sptune):
    edges = write("edges.txt", "1 2\n")
    assert "shape     [3, 3]" in sptune("info", edges).stdout
    assert "the shape [3, 3]; --nodes" in sptune("show", "spmm", edges).stderr
    assert sptune.apply("spmm", edges, "--nodes", 4, X=[5.0, 6, 7, 8]).tolist() == [0, 0, 6, 0]
    assert "--nodes is 2, but this 3 x 3" in sptune.error("info", edges, "--nodes", 2)
    assert sptune.json("info", write("snap.txt", "# Nodes: 9 Edges: 1\n1 2\n"))["rows"] == 9
    assert sptune.json("info", write("none.csv", "src,dst\n"), "--nodes", 2)["nnz"] == 0
    assert sptune.json("info", write("far.txt", f"{2**23} 0\n"))["cols"] == 2**23 + 1


def test_ids_of_every_length_and_a_million_edges(sptune):
    rng = np.random.default_rng(0)
    ids = rng.integers(10 ** rng.integers(1, 6, size=(1_100_000, 2)))
    scipy.io.mmwrite("a.mtx", sp.coo_array((np.arange(len(ids)) - 9, ids.T)))
    sptune("gen", "a.mtx", "-o", "a.npz")
    a, order = sp.load_npz("a.npz"), np.argsort(ids[:, 0], kind="stable")
    assert np.array_equal(a.indices, ids[order, 1])
    assert np.array_equal(a.data, order - 9)
    for id_ in [1234567, 12345678]:
        assert sptune.json("info", write("e", f"{id_} 0\n0 0\n0 0\n"))["rows"] == id_ + 1


def test_a_list_of_many_blocks(sptune):
    sources, targets = np.random.default_rng(0).integers(5000, size=(2, 200_000))
    lines = [f"{u},{v},{u / 4}" for u, v in zip(sources, targets, strict=True)]
    sptune("gen", write("a.csv", "\r\n".join(["src,dst,w", *lines])), "-o", "a.npz")
    assert (sp.load_npz("a.npz") != sp.coo_array((sources / 4, (targets, sources)))).nnz == 0
    lines[150_000] = "1,2"
    assert "line 150001: expected 3 fields" in sptune.error(
        "info", write("a.csv", "\n".join(lines))
    )


def test_relabel_numbers_names_in_order_and_writes_them_out(sptune):
    edges = write("data/e.csv", 'source,target\n"Ann ""A"", Jr",Bo\n#tag,Zoë\n# a remark\nBo,Bo\n')
    matrix, notes = read(sptune, edges, "--relabel")
    assert matrix == [[0, 0, 0, 0], [0, 0, 0, 0], [0, 1, 1, 0], [1, 0, 0, 0]]
    assert "data/e.csv.mapping.csv" in notes
    names = [["id", "name"], ["0", "#tag"], ["1", 'Ann "A", Jr'], ["2", "Bo"], ["3", "Zoë"]]
    assert mapping("data/e.csv.mapping.csv") == names


def test_relabel_keeps_thousands_of_short_and_long_names_apart(sptune):
    numbers = [str(7**k) for k in range(30)]
    names = numbers + sorted(f"{'n' * (k % 12)}_{k}" for k in range(3000))
    pairs = np.random.default_rng(0).permutation(np.arange(40_000) % len(names)).reshape(-1, 2)
    edges = write("e.csv", "from,to\n" + "".join(f"{names[u]},{names[v]}\n" for u, v in pairs))
    sptune("gen", edges, "--relabel", "-o", "read.npz")
    assert [name for _, name in mapping("e.csv.mapping.csv")[1:]] == names
    assert (sp.load_npz("read.npz") != sp.coo_array((np.ones(len(pairs)), pairs.T[::-1]))).nnz == 0


def test_relabel_tells_of_names_that_look_alike(sptune):
    edges = write("e.csv", "People,,Details\nfrom,to,w\nAl,al.,1\n")
    assert "'Al' and 'al.' count as two names" in read(sptune, edges, "--relabel")[1]


def test_relabel_takes_no_mishap_for_a_node_in_silence(sptune):
    def relabel(text):
        return read(sptune, write("e.csv", text), "--relabel", "--mapping", "ids.csv")

    assert len(relabel("from,to\na,b\nfrom,to\nb,a\n")[0]) == 2
    assert len(relabel("250,250.0\n250.01,250\n")[0]) == 3
    assert "'NaN' counts as a node" in relabel("1,2\n2,NaN\n2,1\n")[1]
    assert "line 1 is taken for a comment" in relabel("#ai,#ml\nai,#ml\n")[1]
    assert "has rounded the id" in sptune.error("info", write("e", "1.23457E+11,2\n"), "--relabel")
    np.savez("e.npz", edge_index=[[0], [1]], num_nodes=3, edge_attr=[[1, 2]])
    assert read(sptune, "e.npz")[0] == [[0, 0, 0], [1, 0, 0], [0, 0, 0]]


def test_relabel_does_not_depend_on_the_format_or_the_order(sptune):
    np.save("c.npy", [[10**12, 9], [9, 10]])
    for name in [write("a", f"{10**12} 9\n9 10\n"), write("b", f"9.0,10\n{10**12},9\n"), "c.npy"]:
        assert read(sptune, name, "--relabel", "--mapping", "ids.csv")[0] == PLAIN
        assert mapping("ids.csv")[1:] == [["0", "9"], ["1", "10"], ["2", str(10**12)]]
    assert "edge 0: expected a node's id" in sptune.error("info", "c.npy")


def test_relabel_replaces_no_file_unasked(sptune):
    for _ in range(2):
        assert "line 1 is taken for an edge" in read(sptune, write("e", "a b\n"), "--relabel")[1]
    assert "holds another mapping" in sptune.error("info", write("e", "a c\n"), "--relabel")
    assert mapping("e.mapping.csv")[2] == ["1", "b"]
    assert "own file" in sptune.error("info", "e", "--relabel", "--mapping", "./e")
    assert "needs --relabel" in sptune.error("info", "gen:mesh", "--mapping", "ids.csv")
    assert "has a shape of its own" in sptune.error("info", "gen:mesh", "--relabel")


@pytest.mark.parametrize(
    ("name", "text", "shape"),
    [
        ("a.tsv", "9\t0\t8\n7\t1\t9\n", [2, 10, 10]),
        ("a.tsv", "0\t2\t1\n3\t0\t1\n", [4, 4]),
        ("a.triples", "0\t2\t1\n3\t0\t1\n", [3, 4, 4]),
        ("a.csv", "Head,tail,relation\n0,4,1\n", [2, 5, 5]),
        ("a.tsv", "New York\tis in\tUSA\nBoston\tis in\tUSA\n", [1, 3, 3]),
        ("a.txt", "# tags\npost has #tag\n#tag in topic\n", [2, 3, 3]),
        ("a.txt", "7 likes 12\n12 knows 7\n", [2, 13, 13]),
    ],
)
def test_triples(sptune, name, text, shape):
    assert sptune.json("info", write(name, text))["shape"] == shape


def test_triples_by_option(sptune):
    table = write("a.csv", "bo,al,owes\n")
    options = ["--format", "triples", "--columns", "1,3,2", "--relabel", "--mapping", "ids.csv"]
    assert sptune.apply("rgcn", table, *options, X=[[0.0], [1]], W=[[[5.0]]]).tolist() == [[5], [0]]
    assert mapping("ids.csv")[2:] == [["1", "bo", "node"], ["0", "owes", "relation"]]
    assert sptune.json("info", write("a.tsv", "9\t0\t8\n"), "--format", "edges")["has_values"]
    assert "--columns needs HEAD" in sptune.error("info", table, *options[:3], "1,2")


def test_ogb_folder(sptune):
    write("set/raw/edge.csv.gz", "0,1\n")
    write("set/raw/num-node-list.csv.gz", "3\n")
    for source in ["set", "set/raw/", "set/raw/edge.csv.gz"]:
        assert read(sptune, source) == ([[0, 0, 0], [1, 0, 0], [0, 0, 0]], "")

    two_graphs = [[0, 0, 0, 0], [1, 0, 0, 0], [0, 0, 0, 1], [0, 0, 0, 0]]
    write("set/raw/edge.csv.gz", "0,1\n1,0\n")
    write("set/raw/num-node-list.csv.gz", "2\n2\n")
    assert "no num-edge-list.csv.gz" in sptune.error("info", "set")
    write("set/raw/num-edge-list.csv.gz", "1\n1\n")
    assert read(sptune, "set")[0] == two_graphs
    np.savez("data.npz", edge_index=[[0, 1], [1, 0]], num_nodes_list=[2, 2], num_edges_list=[1, 1])
    assert read(sptune, ".")[0] == two_graphs

    write("set/raw/num-node-list.csv.gz", "2\n1\n")
    assert "edge 1 has the node 1, but its graph has 1" in sptune.error("info", "set")
    write("set/raw/num-node-list.csv.gz", "2\nmany\n")
    assert "num-node-list.csv.gz: line 2: expected a size" in sptune.error("info", "set")
