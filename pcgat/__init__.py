"""Point-cloud classification and part segmentation with an attention graph network."""

from pcgat import data, io, layers, losses, metrics
from pcgat.evaluation import evaluate
from pcgat.files import predict_files
from pcgat.models.classifier import Classifier
from pcgat.models.part_segmenter import PartSegmenter
from pcgat.prediction import predict
from pcgat.serving import export
from pcgat.training import train
from pointcore.errors import InputError
from pointcore.training.cluster import WorkerLost

__all__ = [
    "Classifier",
    "InputError",
    "PartSegmenter",
    "WorkerLost",
    "data",
    "evaluate",
    "export",
    "io",
    "layers",
    "losses",
    "metrics",
    "predict",
    "predict_files",
    "train",
]
