"""A full disk, a fork and a closed terminal, each in a process of its own."""

import os
import signal
import time

import pytest

from gcnma import io
from tests.helpers import run_python, sphere, start_python

pytestmark = [pytest.mark.slow, pytest.mark.skipif(os.name != "posix", reason="needs fork and signals")]


def test_a_full_disk_is_an_error_and_keeps_what_was_there(tmp_path):
    script = """if True:
        import resource, signal, gcnma
        model = gcnma.GCNMA()
        model.save_to_preset("preset")
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))
        few = {"generated_shapes": 2, "shape_points": [256], "cache_dir": "cache"}
        for write in (lambda: model.save_to_preset("preset"), lambda: gcnma.train("run", **few)):
            try:
                write()
            except OSError as error:
                print(error)
        print(gcnma.GCNMA.from_preset("preset").fingerprint() == model.fingerprint())
    """
    result = run_python("-c", script, cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    preset, cache, whole = result.stdout.splitlines()
    assert "Cannot write preset/weights.h5" in preset and "Cannot write cache/" in cache and whole == "True"
    assert not list(tmp_path.rglob(".partial*"))


def test_a_forked_process_works_until_tensorflow_has_started_and_is_then_refused(tmp_path):
    script = """if True:
        import multiprocessing, gcnma, pcgat
        points = gcnma.io.read(gcnma.SAMPLE).points[:100]
        model = None

        def work(call):
            try:
                if call:
                    return len(gcnma.upsample(points, model=model))
                return pcgat.predict("pcgat_modelnet10", points)
            except gcnma.InputError as error:
                return "spawn" in str(error)

        for calls in ([1], [1, 0]):
            with multiprocessing.get_context("fork").Pool(1) as pool:
                print(*pool.map_async(work, calls).get(200))
            model = gcnma.GCNMA()
    """
    result = run_python("-c", script, cwd=tmp_path)
    assert result.stdout.splitlines() == ["400", "True True"], result.stderr


def test_a_closed_terminal_leaves_no_draft(tmp_path):
    io.write(tmp_path / "scan.ply", io.PointCloud(sphere(100_000)))
    signal.signal(signal.SIGHUP, signal.SIG_DFL)  # Under `nohup`, the command would inherit it ignored.
    process = start_python("-m", "tools.upsample", "--input=scan.ply", "--ratio=64", cwd=tmp_path)
    while not list(tmp_path.glob(".partial*")) and process.poll() is None:
        time.sleep(0.05)
    process.send_signal(signal.SIGHUP)
    assert "Interrupted" in process.communicate(timeout=120)[1]
    assert [path.name for path in tmp_path.iterdir()] == ["scan.ply"]
