"""Point-cloud upsampling with GCN-MA."""

from gcnma import data, io, layers, losses, metrics, ops, settings
from gcnma.custom import CustomUpsampler
from gcnma.evaluation import Evaluation, evaluate
from gcnma.model import GCNMA
from gcnma.scan_lines.model import LineFiller
from gcnma.serving import export
from gcnma.training import train
from gcnma.upsampling.clouds import upsample
from gcnma.upsampling.files import SAMPLE, upsample_file, upsample_folder
from gcnma.upsampling.report import UpsampleReport
from pointcore.messages.errors import InputError
from pointcore.tasks.registry import load_tasks
from pointcore.training.cluster import WorkerLost
from pointcore.training.run_folder import Progress

__all__ = [
    "GCNMA",
    "SAMPLE",
    "CustomUpsampler",
    "Evaluation",
    "InputError",
    "LineFiller",
    "Progress",
    "UpsampleReport",
    "WorkerLost",
    "data",
    "evaluate",
    "export",
    "io",
    "layers",
    "losses",
    "metrics",
    "ops",
    "settings",
    "train",
    "upsample",
    "upsample_file",
    "upsample_folder",
]

load_tasks(__name__)
