"""Point-cloud upsampling with GCN-MA."""

from gcnma import data, io, layers, losses, metrics, ops
from gcnma.evaluation import evaluate
from gcnma.model import GCNMA
from gcnma.serving import export
from gcnma.training import train
from gcnma.upsampling.clouds import upsample
from gcnma.upsampling.files import SAMPLE, upsample_file
from gcnma.upsampling.folders import upsample_folder
from pointcore.errors import InputError
from pointcore.training.cluster import WorkerLost

__all__ = [
    "GCNMA",
    "SAMPLE",
    "InputError",
    "WorkerLost",
    "data",
    "evaluate",
    "export",
    "io",
    "layers",
    "losses",
    "metrics",
    "ops",
    "train",
    "upsample",
    "upsample_file",
    "upsample_folder",
]
