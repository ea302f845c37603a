"""`sptune report`. Its page is parsed, and compared with `best` and with logs of known content."""

import base64
import io
import itertools
import re
import sqlite3
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import matplotlib.image
import numpy as np
import pytest
import scipy.sparse

HOSTILE = "<script>alert(1)</script>\"'><img src=x onerror=alert(1)>{{7*7}}$x^$"


class Page(HTMLParser):
    def __init__(self, sptune, *words):
        super().__init__()
        self.tags, self.rows, self.blocks, self.images = [], [], [], {}
        self._inside = None
        sptune("report", "-o", "report.html", *words)
        self.feed(Path("report.html").read_text())

    def handle_starttag(self, tag, attributes):
        attributes = dict(attributes)
        self.tags.append((tag, attributes))
        if tag == "tr":
            self.rows.append([])
        elif tag in ("td", "pre"):
            self._inside = self.rows[-1] if tag == "td" else self.blocks
            self._inside.append("")
        elif tag == "img":
            self.images[attributes["alt"]] = base64.b64decode(attributes["src"].partition(",")[2])

    def handle_endtag(self, tag):
        if tag in ("td", "pre"):
            self._inside = None

    def handle_data(self, data):
        if self._inside is not None:
            self._inside[-1] += data

    def row(self, first):
        return next(row[1:] for row in self.rows if row[:1] == [first])

    def shades(self, order):
        pixels = matplotlib.image.imread(io.BytesIO(self.images[f"Sparsity pattern in {order}"]))
        return 1 - pixels[..., 0]


def microseconds(text):
    number, unit = text.split()
    return float(number) * {"\N{MICRO SIGN}s": 1, "ms": 1e3}[unit]


def replace_trials(sptune, trials):
    """Each is a dictionary of the columns that differ from the first trial's."""
    with sqlite3.connect(sptune.db) as log:
        log.row_factory = sqlite3.Row
        first = dict(log.execute("SELECT * FROM trials ORDER BY id").fetchone())
        log.execute("DELETE FROM trials")
        for number, trial in enumerate(trials):
            row = first | {"id": None, "uid": number} | trial
            log.execute(f"INSERT INTO trials VALUES ({', '.join('?' * len(row))})", [*row.values()])


def test_shows_what_best_and_show_do_without_the_graph(sptune):
    # Entries in the top right corner alone.
    dense = np.zeros((256, 256))
    dense[:128, 128:] = np.random.default_rng(0).random((128, 128)) < 0.3
    scipy.sparse.save_npz("corner.npz", scipy.sparse.csr_array(dense))
    sptune("tune", "spmm", "corner.npz", "--dim", "F=32", "--set", "reduce=max", "--trials", 20)
    (best,) = sptune.json("best")
    words = ["spmm", "corner.npz", "--dim", "F=32", "--set", "reduce=max", "--stage", "loops"]
    loops = sptune.json("show", *words)["text"]
    Path("corner.npz").unlink()

    page = Page(sptune)
    graph, _, default, tuned, speed_up, *_ = page.row("spmm reduce=max F=32 H=1")
    assert graph == "corner.npz"
    assert microseconds(default) == pytest.approx(best["default_time_us"], rel=0.01)
    assert microseconds(tuned) == pytest.approx(best["time_us"], rel=0.01)
    assert float(speed_up[:-1]) == pytest.approx(
        best["default_time_us"] / best["time_us"], abs=0.01
    )
    assert page.blocks == [best["schedule"], loops]

    natural = page.shades("natural order")
    assert natural[:32, 32:].mean() > 0.2
    assert natural[32:].max() == natural[:, :32].max() == 0
    assert page.shades("tuned order").shape == natural.shape
    plots = [picture for title, picture in page.images.items() if "pattern" not in title]
    assert [ElementTree.fromstring(plot).tag[-3:] for plot in plots] == ["svg"] * 3
    links = [value for _, given in page.tags for key, value in given.items() if key in "src href"]
    assert all(link.startswith(("#", "data:")) for link in links)


def test_finds_the_knobs_that_matter_and_counts_failures(sptune):
    sptune("tune", "spmm", "gen:mesh,nodes=100", "--dim", "F=8", "--trials", 1)
    trials = []
    for tile, unroll, repeat in itertools.product((1, 4), (1, 2), range(20)):
        # As in a search, a knob without effect mostly moves together with one that has much.
        idle = (tile == 4) != (repeat < 4)
        seconds = 6e-4 / (2 if tile == 4 else 1) / (1.25 if unroll == 2 else 1)
        knobs = f"Y.idle={int(idle)} Y.tile={tile} Y.unroll={unroll}"
        trials.append({"schedule": f"Y: unroll x{len(trials)}", "seconds": seconds, "knobs": knobs})
    trials += [{"status": "crashed", "seconds": None, "message": "signal 11"}] * 3
    trials += [{"status": "timed out", "seconds": None}]
    trials += [trials[-5] | {"seconds": 2e-4, "default_seconds": 7e-4, "pack_seconds": 0.01025}]
    replace_trials(sptune, trials)

    page = Page(sptune)
    assert page.row("spmm F=8 H=1")[4::2] == ["3.50\N{MULTIPLICATION SIGN}", "21 calls"]
    knobs = [row[:4] for row in page.rows if row and row[0].startswith("Y.")]
    assert [row[:3] for row in knobs] == [["Y.tile", "4", "1"], ["Y.unroll", "2", "1"]]
    assert [float(row[3][:-1]) for row in knobs] == pytest.approx([2, 1.25], rel=0.05)
    assert [page.row(status)[0] for status in ("ok", "crashed", "timed out")] == ["80", "3", "1"]
    assert ["signal 11 (3 times)"] in page.rows


def test_whatever_a_log_holds_stays_text(sptune):
    sptune("tune", "spmm", "gen:mesh,nodes=100", "--name", HOSTILE, "--dim", "F=8", "--trials", 1)
    word = "<script>"
    trials = [
        {"schedule": f"# {HOSTILE} {n}", "seconds": 1 / n, "knobs": f"{word}={word}{n > 4}"}
        for n in range(1, 10)
    ]
    trials[-1]["loop_nest"] = HOSTILE
    replace_trials(sptune, [*trials, {"status": "wrong", "seconds": None, "message": HOSTILE}])
    with sqlite3.connect(sptune.db) as log:
        log.execute("UPDATE workloads SET chip = ? || CAST(x'ff' AS TEXT), op = ?", [HOSTILE, word])

    page = Page(sptune)
    assert not [tag for tag, given in page.tags if tag == "script" or "onerror" in given]
    assert page.row(f"{word} F=8 H=1")[0] == HOSTILE
    assert page.row(word)[0].startswith(word)
    assert [HOSTILE] in page.rows
    assert page.blocks == [f"# {HOSTILE} 9", HOSTILE]


def test_shows_a_dense_operator_and_a_workload_that_only_failed(sptune):
    sptune("tune", "spmm", "gen:mesh,nodes=100", "--dim", "F=8", "--trials", 1)
    replace_trials(sptune, [{"status": "crashed", "seconds": None}])
    sptune("tune", "gemm", "--dim", "M=8,N=8,K=8", "--trials", 1)
    page = Page(sptune)
    assert page.row("spmm F=8 H=1")[-1] == "no schedule that works"
    assert re.fullmatch(r"1\.00.", page.row("gemm K=8 M=8 N=8")[4])


def test_a_graph_without_a_name_gets_its_files_or_its_size(sptune):
    sptune("tune", "spmm", "gen:uniform,nodes=50", "--dim", "F=4,8", "--trials", 1)
    sptune("tune", "spmm", "gen:uniform,nodes=90", "--set", "gradient=X", "--trials", 1)
    with sqlite3.connect(sptune.db) as log:
        log.execute("UPDATE workloads SET graph_name = '' WHERE dims != 'F=4 H=1'")
    page = Page(sptune)
    assert page.row("spmm F=8 H=1")[0] == "gen:uniform,nodes=50"
    assert page.row("spmm gradient=X F=128 H=1")[0].startswith("90 rows, 1,440 entries (")


def test_harms_no_file(sptune):
    assert "no workloads" in sptune("report", "-o", "report.html", status=1).stderr
    assert list(Path().iterdir()) == []
    sptune("tune", "spmm", "gen:mesh,nodes=100", "--dim", "F=8", "--trials", 1)
    assert "is the log itself" in sptune.error("report", "-o", "log.db")
    assert len(sptune.json("best")) == 1
