"""Every setting of pcgat's tasks. Importing this file alone must not import TensorFlow."""

import os
from collections.abc import Sequence
from dataclasses import dataclass

from pointcore.messages.errors import InputError
from pointcore.settings.fields import Settings, setting
from pointcore.settings.files import FileSettings, ScanSettings
from pointcore.settings.training import TrainingSettings

UP_AXES = ("y", "z")
REVISION = 2


@dataclass(frozen=True, kw_only=True)
class RevisionSettings(Settings, command="train"):
    """Classification and segmentation: stored models."""

    revision: int = setting(
        REVISION,
        "Which reading of the paper's GAFM and EFFM. Models and runs stored without this have 1.",
        least=1,
        most=REVISION,
        formerly=1,
    )


@dataclass(frozen=True, kw_only=True)
class BackboneSettings(RevisionSettings, command="train"):
    """Classification and segmentation: the backbone. The defaults are the paper's."""

    k: int = setting(20, "Neighbours in the graph (Table 2).", least=1)
    gafm: bool = setting(True, "The global attention module (Table 4).")
    effm: bool = setting(True, "Error-feedback fusion, in place of concatenation (Table 4).")
    dynamic_graph: bool = setting(
        False, "Departure: rebuilds the graph on the features for each later AGConv."
    )
    linear_edges: bool = setting(False, "Departure: no activation on AGConv's edges.")
    align: bool = setting(False, "Departure: turns each cloud onto its principal axes.")
    moments: bool = setting(False, "Departure: each point also gets the moments of the surface around it.")


@dataclass(frozen=True, kw_only=True)
class HeadSettings(Settings, command="train"):
    """Classification and segmentation: the head."""

    dropout: float = setting(0.5, "Dropout rate in the head.", most=0.99)


@dataclass(frozen=True, kw_only=True)
class SamplingSettings(Settings, command="train"):
    """Classification and segmentation: from a cloud to the network's input."""

    num_points: int = setting(1024, "Points sampled from each cloud (Figure 8).", least=1, cached=True)
    oversampling: int = setting(
        1, "They are drawn at random from this many times as many evenly spaced points.", least=1, cached=True
    )
    attributes: Sequence[str] = setting(
        (), "The channels after x, y and z, by name, such as nx,ny,nz,red,green,blue.", cached=True
    )
    up_axis: str | None = setting(
        None,
        "What is up in the training data. By default the layout's, or else z.",
        choices=UP_AXES,
        cached=True,
    )


@dataclass(frozen=True, kw_only=True)
class AugmentationSettings(Settings, command="train"):
    """Classification and segmentation: augmentation. The paper states none; the default is DGCNN's."""

    stretch: float = setting(1.5, "Each axis is scaled by a factor between this and its inverse.", least=1)
    rotation: str = setting(
        "none", "Turns each cloud to any heading (up) or orientation (any).", choices=("none", "up", "any")
    )
    mirror: bool = setting(False, "Flips each level axis half of the time.")
    warp: float = setting(0.0, "Bends each cloud smoothly, moving its points about this many radii.")
    jitter: float = setting(0.0, "Sigma of Gaussian noise, in cloud radii.")
    jitter_fraction: float = setting(1.0, "Share of the clouds that get that noise.", most=1)
    one_sided_fraction: float = setting(
        0.0, "Share of the clouds that keep only what one sensor would see.", most=1
    )
    cut_fraction: float = setting(
        0.0, "Share of the clouds that lose up to half of their points to a plane.", most=1
    )
    clutter_fraction: float = setting(0.0, "Share of the clouds that gain a piece of floor or wall.", most=1)


@dataclass(frozen=True, kw_only=True)
class ShapeSettings(
    TrainingSettings, AugmentationSettings, SamplingSettings, HeadSettings, BackboneSettings, command="train"
):
    """Classification and segmentation: the loss, the split, and the paper's schedule."""

    label_smoothing: float = setting(0.0, "Share of the probability spread over all labels.", most=1)
    train_on_all: bool = setting(False, "Trains on the validation shapes too. best/ is then the last epoch.")
    fewest_points: int = setting(
        0, "Trains on this many points a cloud, which is faster, until --mixed_epochs. 0 is --num_points."
    )
    mixed_epochs: int = setting(
        1, "In so many last epochs, steps take turns at --num_points, half of it, and so on to the fewest."
    )
    epochs: int = 250
    batch_size: int = 32
    learning_rate: float = 1e-3


@dataclass(frozen=True, kw_only=True)
class PoseSettings(Settings, command="train"):
    """Classification: objects as they come."""

    any_pose: bool = setting(
        False,
        "Finds each object's up and heading by itself, and calls other kinds of object unknown. "
        "The training shapes should be upright.",
    )


@dataclass(frozen=True, kw_only=True)
class ClassificationSettings(ShapeSettings, PoseSettings, command="train"):
    """Classification: rare classes."""

    balance: bool = setting(False, "Draws each class equally often, and picks best/ by mean class accuracy.")


@dataclass(frozen=True, kw_only=True)
class SegmentationSettings(ShapeSettings, command="train"):
    """Segmentation: the paper's point count."""

    num_points: int = 2048


@dataclass(frozen=True, kw_only=True)
class UpAxisSettings(Settings, command=("predict", "evaluate")):
    """For a classifier or segmenter: the data's orientation."""

    up_axis: str | None = setting(
        None, "What is up in the data. By default a data set's own, or else the model's.", choices=UP_AXES
    )


@dataclass(frozen=True, kw_only=True)
class EvaluationSettings(UpAxisSettings, command="evaluate"):
    """For pcgat's models, on a labelled data set."""

    split: str | None = setting(
        None, "test, validation or train. By default test, if there is one, or all of a scene."
    )
    preview: str | os.PathLike[str] | None = setting(
        None, "The confusion matrix's picture. By default, a new confusion.png."
    )


@dataclass(frozen=True, kw_only=True)
class ClassPredictionSettings(UpAxisSettings, FileSettings):
    """What classifying files takes."""


@dataclass(frozen=True, kw_only=True)
class PartPredictionSettings(ClassPredictionSettings, command="predict"):
    """For a segmenter."""

    category: str | int | None = setting(None, "The kind of shape, for a segmenter that knows several.")


@dataclass(frozen=True, kw_only=True)
class SceneNetworkSettings(Settings, command="train"):
    """Scenes: the network and what it reads."""

    voxel_size: float | None = setting(
        None,
        "The side of a voxel, in metres. By default one holds about three points, up to 1 m.",
        least=1e-6,
    )
    block_size: int = setting(4096, "Voxels that the network reads at a time: a multiple of 256.", least=256)
    channels: int = setting(32, "Width of the features at the finest resolution.", least=2)
    k: int = setting(10, "Neighbours in the graph.", least=3)
    attributes: Sequence[str] = setting(
        (), "Inputs besides x, y and z, such as intensity,return_number,number_of_returns,red,green,blue."
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.block_size % 256:
            raise InputError(f"`block_size` must be a multiple of 256, not {self.block_size}.")


@dataclass(frozen=True, kw_only=True)
class IgnoreSettings(Settings, command=("train", "evaluate")):
    """Scenes: labels that do not count."""

    ignore: Sequence[str] = setting(
        (), "Codes whose points have no label, such as 0,9, or in some files alone, such as north_*.laz:1."
    )
    drop: Sequence[int] = setting((), "Codes whose points are left out altogether.")


@dataclass(frozen=True, kw_only=True)
class SceneSettings(TrainingSettings, IgnoreSettings, SceneNetworkSettings, command="train"):
    """Scenes: the classes, the augmentation and the schedule."""

    classes: Sequence[str] = setting(
        (),
        "Each class as NAME:CODE, such as ground:2,vegetation:5+3+4. Its first code is the one written. "
        "By default those of --init, or else one for each code in the data.",
    )
    least_density: float = setting(
        0.0, "Thins some blocks at random, to as few points a square metre as this. 0 thins none."
    )
    relief_fraction: float = setting(
        0.0, "Share of the blocks that are put on made-up hills and cliffs, for airborne scans.", most=1
    )
    epochs: int = 5
    steps_per_epoch: int = 200
    batch_size: int = 4
    optimizer: str = "muon"
    learning_rate: float = 5e-3
    schedule: str = "cosine"
    warmup_steps: int = 20
    weight_decay: float = 0.05


@dataclass(frozen=True, kw_only=True)
class SceneEvaluationSettings(IgnoreSettings):
    """What scoring a scene segmenter takes."""

    split: str | None = setting(None, "validation scores only the areas that training holds out.")
    preview: str | os.PathLike[str] | None = setting(None, "The confusion matrix's picture.")


@dataclass(frozen=True, kw_only=True)
class ScenePredictionSettings(FileSettings, ScanSettings):
    """What labelling scans takes."""
