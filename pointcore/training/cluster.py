"""`TF_CONFIG`, which names the machines of a run. Importing this does not import TensorFlow."""

import json
import os

from pointcore.messages.errors import InputError


class WorkerLost(RuntimeError):
    """Another machine has stopped. TensorFlow can rejoin it only from a new process."""


def has_cluster() -> bool:
    try:
        config = json.loads(os.environ.get("TF_CONFIG") or "{}")
        jobs = config.get("cluster", {})
        if jobs:
            jobs[config["task"]["type"]][int(config["task"]["index"])]
        return sum(len(jobs.get(job, ())) for job in ("chief", "worker")) > 1
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise InputError(
            f'TF_CONFIG must be JSON with a "cluster" and this "task" in it: {error!r}.'
        ) from None
