"""Runs that are killed, interrupted, or short of CPUs or of room to write."""

import fcntl
import json
import os
import random
import re
import resource
import signal
import sqlite3
import subprocess
import time
from contextlib import closing, suppress
from pathlib import Path

import pytest

TUNE = ["tune", "spmm", "gen:social,nodes=2000", "--dim", "F=48", "--strategy", "random"]
KILLS = int(os.environ.get("SPTUNE_TEST_KILLS", 3))


def start(sptune, *words, stderr=subprocess.PIPE):
    """In a process group of its own, as a shell starts a job."""
    command = [sptune.path, *map(str, words)]
    return subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=stderr, text=True, process_group=0
    )


def living(group):
    """The ids of the group's processes by name, but for those that only wait to be reaped."""
    found = {}
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            number, name, state, _, its_group = stat.read_text().split()[:5]
            if its_group == str(group) and state != "Z":
                found[name.strip("()")] = int(number)
    return found


def wait_until(condition):
    for _ in range(3000):
        if condition():
            return
        time.sleep(0.02)
    pytest.fail("waited a minute in vain")


def logged(path):
    """The schedules of the trials, without confirmations."""
    if not path.exists():
        return []
    with closing(sqlite3.connect(path, timeout=30)) as log:
        assert log.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        if not log.execute("SELECT * FROM sqlite_master").fetchall():
            return []
        query = "SELECT schedule FROM trials WHERE default_seconds IS NULL ORDER BY id"
        return [schedule for (schedule,) in log.execute(query)]


def test_a_kill_loses_no_finished_trial(sptune):
    chance = random.Random(0)
    before = time.monotonic()
    sptune(*TUNE, "--trials", 10, "--db", "first.db")
    span = 1.5 * (time.monotonic() - before)
    for kill in range(KILLS):
        db = Path(f"{kill // 4}.db")
        earlier = logged(db)
        # On a terminal, every trial is shown as it ends.
        screen, terminal = os.openpty()
        run = start(sptune, *TUNE, "--trials", 10**6, "--db", db, stderr=terminal)
        os.close(terminal)
        time.sleep(chance.uniform(0, span))
        victim = [run.pid, -run.pid, living(run.pid).get("sptune-tuner", run.pid)][kill % 3]
        os.kill(victim, signal.SIGKILL)
        run.communicate()
        wait_until(lambda group=run.pid: not living(group))
        shown = b""
        with open(screen, "rb", buffering=0) as lines, suppress(OSError):
            while more := lines.read(4096):
                shown += more
        finished = max(map(int, re.findall(rb"trial +(\d+)", shown)), default=0)

        # The next run comes first, so that it is the one to find the log as the kill left it.
        [after] = sptune.json(*TUNE, "--trials", 1, "--db", db)
        now = logged(db)
        print(f"kill {kill}: {finished} trials shown, {len(now) - 1 - len(earlier)} logged")
        assert now[: len(earlier)] == earlier
        assert len(now) - 1 >= len(earlier) + finished
        assert after["earlier_trials"] == len(now) - 1 == len(set(now)) - 1


@pytest.mark.skipif(not Path("/proc/self/schedstat").exists(), reason="Linux counts no waits")
def test_says_when_its_threads_lack_cpus(sptune):
    one_cpu = ["taskset", "--cpu-list", str(min(os.sched_getaffinity(0)))]
    words = ["tune", "spmm", "gen:social", "--dim", "F=128", "--threads", "4", "--trials", "1"]
    done = subprocess.run([*one_cpu, sptune.path, *words], capture_output=True, text=True)
    assert done.stderr.count("waited for a CPU") == 1


def test_ctrl_c_ends_with_the_best_so_far(sptune):
    run = start(sptune, *TUNE, "--trials", 10**6, "--json")
    wait_until(lambda: len(logged(sptune.db)) >= 3)
    os.killpg(run.pid, signal.SIGINT)
    [result] = json.loads(run.communicate(timeout=60)[0])
    assert (run.returncode, result["interrupted"]) == (130, True)
    assert result["trials"] == len(logged(sptune.db))
    assert result["schedule"] == sptune.json("best")[0]["schedule"]
    wait_until(lambda: not living(run.pid))


def test_ctrl_c_ends_the_wait_for_another_tuner(sptune, monkeypatch):
    monkeypatch.setenv("SPTUNE_TIMING_LOCK", "lock")
    with open("lock", "w+") as lock:
        fcntl.lockf(lock, fcntl.LOCK_SH)  # Every byte, so a turn that never lapses.
        run = start(sptune, *TUNE)
        assert any("taking turns with another tuner" in line for line in run.stderr)
        os.killpg(run.pid, signal.SIGINT)
        assert "interrupted before anything had been timed" in run.communicate(timeout=60)[1]
    assert logged(sptune.db) == []


@pytest.fixture
def small_disk(sptune):
    """Runs a script that has `sptune`, and 400 kB of its own at disk/. Gives what it printed."""

    def run(script):
        mount = "mkdir -p disk; mount -t tmpfs -o size=400k tmpfs disk; exec 2>&1; set +e\n"
        return subprocess.run(
            ["unshare", "--map-root-user", "--mount", "bash", "-e", "-c", mount + script],
            env=os.environ | {"PATH": f"{sptune.path.parent}:{os.environ['PATH']}"},
            capture_output=True,
            text=True,
            timeout=300,
        ).stdout

    if run("echo mounted") != "mounted\n":
        pytest.skip("this user may not mount a disk in a namespace")
    return run


def test_a_full_or_read_only_disk(sptune, small_disk):
    tune = f"sptune {' '.join(TUNE)} --trials 9999"
    filling, full, read_only = small_disk(f"""
        export SPTUNE_DB=disk/log.db SPTUNE_CACHE=disk/cache
        {tune}; echo "status $?"; echo ---
        cat /dev/zero > disk/filler
        sptune show {" ".join(TUNE[1:5])} --json; echo ---
        rm disk/filler; sptune db stats; mount -o remount,ro disk
        sptune best --json > best.json
        sptune db merge disk/log.db --db log.db
        {tune}; {tune} --db disk/new.db; sptune gen gen:mesh -o disk/a.npz
    """).split("---\n")
    assert "disk/log.db: the disk is full" in filling
    assert filling.endswith("status 2\n")
    assert '"source": "tuned"' in full
    assert re.search("disk/log.db: .* may be read-only", read_only)
    assert re.search("disk/new.db: .* may be read-only", read_only)
    assert "disk/a.npz: cannot write it: Read-only file system" in read_only
    assert len(logged(sptune.db)) >= int(re.findall(r"trial +(\d+)", filling)[-1])
    assert json.loads(Path("best.json").read_text()) == sptune.json("best")


@pytest.mark.parametrize(
    "line", ["gen {} -o out/a.npz", "gen {} -o out/a.mtx", "export spmm {} -o out"]
)
def test_output_appears_whole_or_not_at_all(sptune, line):
    def files():
        return {file: file.read_bytes() for file in Path("out").iterdir()}

    Path("out").mkdir()
    sptune(*line.format("gen:mesh,nodes=9").split())
    before = files()
    cut = subprocess.run(
        [sptune.path, *line.format("gen:mesh,nodes=9000").split()],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (30_000, 30_000)),
        capture_output=True,
        text=True,
    )
    assert cut.returncode == 2
    assert "File too large" in cut.stderr
    assert files() == before


def test_a_file_that_is_replaced_stays_private(sptune):
    Path("a.npz").touch(mode=0o600)
    sptune("gen", "gen:mesh,nodes=9", "-o", "a.npz")
    assert Path("a.npz").stat().st_mode & 0o777 == 0o600
