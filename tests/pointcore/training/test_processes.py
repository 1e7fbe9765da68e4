"""Real processes: two logical devices, two workers on this machine, and kills."""

import json
import socket
import threading
import time

import h5py
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tests.helpers import start_python, write_patch_file, write_shapes
from tools import train

pytestmark = pytest.mark.slow

SCHEDULE = ["--batch_size=4", "--epochs=2", "--steps_per_epoch=3", "--k=4"]
UPSAMPLER = ["--num_fems=1", "--nomulti_head_attention", "--nofem_channel_attention"]
UPSAMPLER += ["--optimizer=muon", "--channels=9", "--learning_rate=0.01"]
SEGMENTER = ["--task=segmentation", "--num_points=64", "--nogafm", "--noeffm", "--dropout=0"]
TWO_DEVICES = """if True:
    import numpy as np, tensorflow as tf
    cpu, device = tf.config.list_physical_devices("CPU")[0], tf.config.LogicalDeviceConfiguration()
    tf.config.set_logical_device_configuration(cpu, [device, device])
    from pcgat.layers.projection import Projection
    from pointcore.backend import built
    from pointcore.training.devices import strategy
    from tools import train

    train.main()

    clouds, lengths = np.random.default_rng(0).random((2, 9, 3), "f4") + [[[0]], [[5]]], tf.constant([9, 4])
    clouds, alone = tf.constant(clouds, tf.float32), built(Projection(4), (None, None, 3))
    with strategy().scope():
        shared = built(Projection(4), (None, None, 3))
    shared.set_weights(alone.get_weights())

    def own_cloud():
        own = tf.distribute.get_replica_context().replica_id_in_sync_group
        return shared(clouds[own][None], lengths=lengths[own][None], training=True)

    together = tf.concat(tf.function(lambda: strategy().run(own_cloud).values)(), 0)
    expected = alone(clouds, lengths=lengths, training=True)
    np.testing.assert_allclose(together[:, :4], expected[:, :4], atol=1e-3)
"""
both_tasks = pytest.mark.parametrize("task", ["upsampler", "segmenter"], indirect=True)


@pytest.fixture(scope="module")
def task(request, tmp_path_factory):
    """Returns flags, and one device's run of them. Neither validation split divides between two devices."""
    data, run = tmp_path_factory.mktemp("data"), tmp_path_factory.mktemp("alone")
    if request.param == "upsampler":
        flags = [*SCHEDULE, *UPSAMPLER, f"--data={write_patch_file(data / 'patches.h5', count=60)}"]
    else:
        flags = [*SCHEDULE, *SEGMENTER, f"--data={write_shapes(data, ['rod', 'disc', '$ball$'])}"]
    train.main([*flags, f"--run_dir={run}"])
    return flags, run


@pytest.fixture
def start_worker(task, tmp_path):
    with socket.create_server(("localhost", 0)) as one, socket.create_server(("localhost", 0)) as two:
        cluster = {"worker": [f"localhost:{each.getsockname()[1]}" for each in (one, two)]}
    processes = []

    def start(index, *more):
        config = json.dumps({"cluster": cluster, "task": {"type": "worker", "index": index}})
        flags = [*task[0], f"--run_dir={tmp_path}", "--epochs=5", *more]
        processes.append(start_python("-m", "tools.train", *flags, TF_CONFIG=config))
        return processes[-1]

    def kill_all():
        for process in processes:
            process.kill()

    deadline = threading.Timer(300, kill_all)  # If one worker fails, the other waits for it for ever.
    deadline.start()
    yield start
    deadline.cancel()
    kill_all()


def finish(process):
    output, errors = process.communicate(timeout=600)
    assert process.returncode == 0, errors
    return output


def assert_follows(run, other):
    def losses(folder):
        epochs = json.loads((folder / "history.json").read_text())["epochs"][:2]
        return [epoch[split]["loss"] for epoch in epochs for split in ("train", "validation")]

    assert_allclose(losses(run), losses(other), rtol=2e-3)


@both_tasks
def test_two_devices_follow_one_and_share_the_statistics_of_padded_batches(task, tmp_path):
    finish(start_python("-c", TWO_DEVICES, *task[0], f"--run_dir={tmp_path}"))
    assert_follows(tmp_path, task[1])


@both_tasks
def test_two_workers_follow_one_and_a_killed_worker_rejoins(task, start_worker, tmp_path):
    chief, worker = start_worker(0), start_worker(1)
    assert chief.stdout.readline().startswith("Epoch 1/5"), chief.communicate()[1]
    worker.kill()
    worker = start_worker(1)
    output = finish(chief)
    assert "Resuming from step" in output and "Finished at step 15" in output
    assert "Epoch" not in finish(worker)
    assert_follows(tmp_path, task[1])


@pytest.mark.parametrize("task", ["upsampler"], indirect=True)
def test_sigterm_to_one_worker_makes_the_other_save(task, start_worker, tmp_path):
    flags = ["--steps_per_epoch=100000", "--checkpoint_every=100000"]
    chief, worker = start_worker(0, *flags), start_worker(1, *flags)
    assert any("Training" in line for line in chief.stderr)
    worker.terminate()
    assert worker.wait(120) == 130
    with h5py.File(tmp_path / "last" / "weights.h5") as file:
        assert 0 < file["progress/step"][()] < 100000


def test_twenty_kills_at_random_moments_change_nothing(tmp_path):
    data = write_patch_file(tmp_path / "patches.h5")
    flags = [*SCHEDULE, *UPSAMPLER, f"--data={data}", "--steps_per_epoch=150", "--schedule=cosine"]
    checkpoint, rng, steps = tmp_path / "killed" / "last" / "weights.h5", np.random.default_rng(0), []

    def version():
        return checkpoint.exists() and checkpoint.stat().st_mtime_ns

    for _ in range(20):  # With a save after every step, most kills land in one.
        process = start_python(
            "-m", "tools.train", *flags, f"--run_dir={tmp_path}/killed", "--checkpoint_every=1"
        )
        before = version()
        while version() == before and process.poll() is None:
            time.sleep(0.01)
        time.sleep(rng.uniform(0, 0.2))
        process.kill()
        process.communicate()
        with h5py.File(checkpoint) as file:
            steps.append(file["progress/step"][()])
    assert (np.diff(steps) > 0).all() and steps[-1] < 300
    for name in ("killed", "unbroken"):
        train.main([*flags, f"--run_dir={tmp_path / name}"])
    with h5py.File(checkpoint) as ours, h5py.File(tmp_path / "unbroken" / "last" / "weights.h5") as theirs:
        names = []
        theirs.visititems(lambda name, item: names.append(name) if isinstance(item, h5py.Dataset) else None)
        for name in names:
            assert_array_equal(ours[name][()], theirs[name][()], name)
