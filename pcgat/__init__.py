"""Point-cloud classification, part segmentation and scene labelling with an attention graph network."""

from pcgat import data, io, layers, losses, metrics, settings
from pcgat.api import embed, evaluate, export, predict, predict_files, train
from pcgat.evaluation import Evaluation
from pcgat.models.backbone import Backbone
from pcgat.models.classifier import Classifier
from pcgat.models.custom import CustomClassifier, CustomPartSegmenter
from pcgat.models.part_segmenter import PartSegmenter
from pcgat.models.scene_segmenter import SceneSegmenter
from pcgat.results import FileResult
from pcgat.scenes.labelling import ScenePrediction
from pcgat.tasks.classification import ClassPrediction
from pcgat.tasks.segmentation import PartPrediction
from pointcore.messages.errors import InputError
from pointcore.tasks.registry import load_tasks
from pointcore.training.cluster import WorkerLost
from pointcore.training.run_folder import Progress

__all__ = [
    "Backbone",
    "ClassPrediction",
    "Classifier",
    "CustomClassifier",
    "CustomPartSegmenter",
    "Evaluation",
    "FileResult",
    "InputError",
    "PartPrediction",
    "PartSegmenter",
    "Progress",
    "ScenePrediction",
    "SceneSegmenter",
    "WorkerLost",
    "data",
    "embed",
    "evaluate",
    "export",
    "io",
    "layers",
    "losses",
    "metrics",
    "predict",
    "predict_files",
    "settings",
    "train",
]

load_tasks(__name__)
