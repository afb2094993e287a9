"""A full disk, a kill and a rival process, at each place where the programs write.

A limit on the size of files stands in for the first two: the write that passes it fails, or ends the process.
"""

import fcntl
import json
import os
import resource
import signal
import subprocess
from pathlib import Path

import numpy as np
import onnx
import pytest
from helpers import PROGRAM, ROOT, normal, parse_model

EXAMPLE = ROOT / "examples/fashion_mnist"
MODEL = EXAMPLE / "model.onnx"
RUNNER = Path(PROGRAM).with_name("vtakit-run")


def start(*words, limit=None, kill=False, stdout=subprocess.PIPE, **variables):
    def set_limit():
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL if kill else signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))

    return subprocess.run(
        words,
        stdout=stdout,
        stderr=subprocess.PIPE,
        text=True,
        check=False,
        preexec_fn=None if limit is None else set_limit,
        env=os.environ | {name: str(value) for name, value in variables.items()},
    )


def succeed(*words, **options):
    done = start(*words, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(autouse=True)
def out(tmp_path, monkeypatch):
    """The folder to write to. Inputs lie beside it."""
    monkeypatch.chdir(tmp_path)
    two_outputs = """(float[1, 4096] x) => (float[1, 1] small, float[1, 4096] large) {
        small = ReduceSum(x)
        large = Neg(x)
    }"""
    onnx.save(parse_model(two_outputs), "two.onnx")
    np.save("x.npy", normal(1, 4096))
    np.save("images.npy", np.load(EXAMPLE / "images.npy")[:2])
    Path("space.json").write_text('{"LOG_BLOCK": [3, 4]}')
    Path("out").mkdir()
    return Path("out")


SWEEP = PROGRAM, "explore", MODEL, "--space", "space.json", "--threads", "1", "-o"
WRITERS = {
    "module": (PROGRAM, "compile", MODEL, "-o", "out/m.vta"),
    "schedules": (PROGRAM, "compile", MODEL, "-o", "/dev/null", "--dump-schedules", "out/s.json"),
    "report": (PROGRAM, "config", "classic", "--report", "out/r.json"),
    "page": (PROGRAM, "run", MODEL, "-i", "images.npy", "--report", "out/r.html"),
    "trace": (PROGRAM, "run", MODEL, "-i", "images.npy", "--trace", "out/t.json"),
    "outputs": (PROGRAM, "run", "two.onnx", "-i", "x.npy", "-o", "out"),
    "runner's outputs": (RUNNER, "two.vta", "-i", "x.npy", "-o", "out"),
    "quantised model": (
        PROGRAM,
        "quantize",
        EXAMPLE / "float.onnx",
        "--calibrate",
        "images.npy",
        "-o",
        "out/q",
    ),
    "rtl": (PROGRAM, "config", "classic", "--rtl", "out"),
    "board project": (PROGRAM, "board", "project", "pynq-z1", "--replace", "-o", "out"),
}


@pytest.mark.parametrize("name", WRITERS)
def test_a_write_that_is_cut_short_changes_nothing(name, out):
    if WRITERS[name][0] == RUNNER:
        succeed(PROGRAM, "compile", "two.onnx", "-o", "two.vta")
    succeed(*WRITERS[name])
    limit = max(map(len, contents(out).values())) * 9 // 10
    # A folder's files are replaced only while they are as a command left them.
    if name == "rtl":
        succeed(PROGRAM, "config", "extended", "--rtl", "out")
    elif name.endswith("outputs"):
        np.save("x.npy", normal(1, 4096, seed=1))
    else:
        for path in contents(out):
            path.write_text("old")
    before = contents(out)

    failed = start(*WRITERS[name], limit=limit)
    assert failed.returncode == 1
    assert "cannot write out/" in failed.stderr
    assert "File too large" in failed.stderr
    assert contents(out) == before

    assert start(*WRITERS[name], limit=limit, kill=True).returncode == -signal.SIGXFSZ
    assert {path: content for path, content in contents(out).items() if path.suffix != ".tmp"} == before


@pytest.mark.parametrize("kill", [False, True])
def test_a_sweep_that_is_cut_short_keeps_what_it_measured(kill, out):
    succeed(*SWEEP, "whole")
    first, second = Path("whole/journal.txt").read_bytes().splitlines(keepends=True)
    assert start(*SWEEP, out, limit=len(first) + 30, kill=kill).returncode != 0
    assert contents(out) == {out / "journal.txt": first + (second[:30] if kill else b"")}
    assert "1 of 2 measurements were there" in succeed(*SWEEP, out)
    assert (out / "results.csv").read_bytes() == Path("whole/results.csv").read_bytes()


def test_a_sweeps_tables_are_replaced_together(out):
    succeed(*SWEEP, out)
    table = (out / "results.csv").read_text()
    Path("space.json").write_text('{"LOG_BLOCK": [4]}')
    (out / "best.json").unlink()
    (out / "best.json").symlink_to("/dev/full")
    assert "No space left on device" in start(*SWEEP, out).stderr
    assert (out / "results.csv").read_text() == table


def test_a_journal_survives_a_checkout_on_windows(out):
    succeed(*SWEEP, out)
    journal = out / "journal.txt"
    journal.write_bytes(journal.read_bytes().replace(b"\n", b"\r\n"))
    assert "2 of 2 measurements were there" in succeed(*SWEEP, out)


def test_a_second_sweep_keeps_out_of_a_folder_in_use(out):
    with open(out / "journal.txt", "w") as journal:
        fcntl.flock(journal, fcntl.LOCK_EX)
        assert "another sweep is writing to out" in start(*SWEEP, out).stderr
    assert contents(out) == {out / "journal.txt": b""}


def test_results_that_cannot_be_printed_are_a_failure():
    succeed(PROGRAM, "compile", "two.onnx", "-o", "two.vta")
    for words in (PROGRAM, "board", "list"), (PROGRAM, "inspect", MODEL), (RUNNER, "two.vta", "-i", "x.npy"):
        with open("/dev/full", "w") as full:
            done = start(*words, stdout=full)
        assert done.returncode == 1
        assert "No space left on device" in done.stderr


def test_files_are_written_though_nobody_reads_what_is_printed(out):
    reader, writer = os.pipe()
    os.close(reader)
    assert start(*WRITERS["outputs"], stdout=writer).returncode == -signal.SIGPIPE
    os.close(writer)
    np.testing.assert_array_equal(np.load(out / "output_1.npy"), -np.load("x.npy"))


def test_a_report_to_the_programs_own_empty_output_is_the_report_alone():
    with open("report.json", "w") as file:
        succeed(PROGRAM, "config", "classic", "--report", "/dev/stdout", stdout=file)
    assert "LOG_BATCH" in str(json.loads(Path("report.json").read_text()))


def test_a_report_to_the_programs_own_output_keeps_the_log():
    Path("log").write_text("earlier\n")
    with open("log", "a") as log:
        succeed(PROGRAM, "config", "classic", "--report", "/dev/stdout", stdout=log)
    text = Path("log").read_text()
    assert text.startswith("earlier\n")
    assert '"LOG_BATCH"' in text
    assert "GMAC/s" in text


def run_on_rtl(script, *flags, **variables):
    """With a test double of Verilator, which runs `script` in the build's folder."""
    double = Path("doubles/verilator").absolute()
    double.parent.mkdir(exist_ok=True)
    double.write_text(f"#!/bin/sh\n{script}\n")
    double.chmod(0o755)
    words = PROGRAM, "run", MODEL, "-i", "images.npy", "--device", "rtl", "--threads", "1", *flags
    return start(*words, PATH=f"{double.parent}:{os.environ['PATH']}", **variables)


def test_an_interrupted_rtl_build_starts_afresh(out):
    killed = run_on_rtl("echo half > model.so; kill -9 $PPID", VTAKIT_CACHE=out)
    assert killed.returncode == -signal.SIGKILL
    assert not list(out.glob("rtl/*.so"))
    again = run_on_rtl("test -e model.so || echo '%Error: clean'; exit 1", VTAKIT_CACHE=out)
    assert "%Error: clean" in again.stderr


def test_a_cache_on_a_full_disk_is_left_empty(out):
    assert "File too large" in run_on_rtl("exit 1", VTAKIT_CACHE=out, limit=1000).stderr
    assert [path.suffix for path in out.glob("rtl/*")] == [".lock"]


def test_make_gets_a_plain_folder_whatever_the_cache_and_tmpdir_are_called():
    odd = Path("мой 'cache' x=$y").absolute()
    odd.mkdir()
    script = """case $PWD in *[!a-zA-Z0-9/._-]*) exit 1;; esac; echo library > model.so"""
    run_on_rtl(script, VTAKIT_CACHE=odd, TMPDIR=odd)
    assert [path.read_bytes()[:7] for path in odd.glob("rtl/*.so")] == [b"library"]


def quantised_product():
    text = """(float[1, 16] x) => (float[1, 16] y) {
        xq = QuantizeLinear(x, scale, zero)
        yq = QLinearMatMul(xq, scale, zero, w, scale, zero, scale, zero)
        y = DequantizeLinear(yq, scale, zero)
    }"""
    return parse_model(text, scale=np.float32(0.05), zero=np.int8(0), w=np.eye(16, dtype=np.int8))


def test_waves_replace_the_old_file_only_when_whole(out):
    onnx.save(quantised_product(), "product.onnx")
    np.save("row.npy", normal(1, 16))
    config = ROOT / "tests/simulator/rtl/configs/tiny.json"
    words = PROGRAM, "run", "product.onnx", "-i", "row.npy", "--config", config, "--device", "rtl", "--waves"
    (out / "link.fst").symlink_to("run.fst")
    succeed(*words, out / "link.fst", TMPDIR=out.absolute())
    whole = (out / "run.fst").read_bytes()
    assert b"fstWriter" in whole[:330]
    assert sorted(os.listdir(out)) == ["link.fst", "run.fst"]

    (out / "run.fst").write_text("old")
    for kill in False, True:
        assert (
            start(*words, out / "run.fst", limit=len(whole) - 100, kill=kill, TMPDIR=Path.cwd()).returncode
            != 0
        )
        assert contents(out) == {out / "link.fst": b"old", out / "run.fst": b"old"}
