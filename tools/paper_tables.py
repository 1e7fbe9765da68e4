"""The rows of both papers' tables that are their own models: the flags of each, and its published figures."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Table:
    """The rows of a table, as changes to one recipe.

    Attributes:
        figures: The names that `tools.evaluate` gives the paper's columns.
        scale: From those figures to the paper's.
        rows: For each row's name, its flags and its published figures. A plot gives none.
        shared: Flags of every row, which the user may override.
        upsamples: It is scored on a test folder of its own, and has no confusion matrix.
    """

    recipe: str
    figures: tuple[str, ...]
    scale: int
    rows: dict[str, tuple[str, tuple[float, ...]]]
    shared: str = ""
    upsamples: bool = False


def _upsampling(
    rows: dict[str, tuple[str, tuple[float, ...]]], recipe: str = "gcnma_pu1k", shared: str = ""
) -> Table:
    return Table(recipe, ("cd", "hd"), 1000, rows, shared, upsamples=True)


def _classification(rows: dict[str, tuple[str, tuple[float, ...]]]) -> Table:
    return Table("pcgat_modelnet40", ("overall_accuracy",), 100, rows)


WHOLE = ("", (0.475, 5.503))
NO_FEM_GATE, NO_UPSAMPLER_GATE = "--nofem_channel_attention", "--noupsampler_channel_attention"
NO_GATES = f"{NO_FEM_GATE} {NO_UPSAMPLER_GATE}"
BY_MASK_WIDTH = {
    16: (0.489, 5.513),
    32: (0.484, 5.519),
    64: (0.475, 5.503),
    128: (0.476, 5.493),
    256: (0.476, 5.560),
    512: (0.492, 5.792),
    1024: (0.509, 5.970),
}
BY_K = {5: 87.92, 10: 89.49, 15: 91.74, 20: 93.15, 25: 92.16, 30: 90.58}

TABLES = {
    "gcnma_1": _upsampling(
        {
            "1 FEM": ("--num_fems=1", (0.655, 8.643)),
            "2 FEMs": ("--num_fems=2", (0.593, 7.632)),
            "3 FEMs": WHOLE,
        }
    ),
    "gcnma_2": _upsampling(
        {f"Mask of {width}": (f"--mask_width={width}", figures) for width, figures in BY_MASK_WIDTH.items()}
        | {"No mask": ("--mask=none", (0.547, 6.136))},
        shared="--patch_size=2048",  # Its widest masks would keep all of a smaller patch.
    ),
    "gcnma_3": _upsampling(
        {
            "In the FEMs": (NO_UPSAMPLER_GATE, (0.575, 7.248)),
            "In the upsampler": (NO_FEM_GATE, (0.523, 6.537)),
            "In both": WHOLE,
            "In neither": (NO_GATES, (0.580, 7.645)),
        }
    ),
    "gcnma_4": _upsampling(
        {
            "Channel attention": ("--nomulti_head_attention", (0.562, 6.374)),
            "Multi-head attention": (f"{NO_GATES} --mask=none", (0.503, 5.890)),
            "That, with the mask": (NO_GATES, (0.483, 5.732)),
            "All three": WHOLE,
        }
    ),
    "gcnma_5": _upsampling({"GCN-MA": WHOLE}),
    "gcnma_6": _upsampling({"GCN-MA": ("", (0.214, 1.126))}, "gcnma_pugan"),
    "pcgat_1": Table(
        "pcgat_modelnet40", ("mean_class_accuracy", "overall_accuracy"), 100, {"pcgat": ("", (91.2, 93.1))}
    ),
    "pcgat_2": _classification({f"k = {k}": (f"--k={k}", (figure,)) for k, figure in BY_K.items()}),
    "pcgat_3": Table("pcgat_shapenetpart", ("instance_miou",), 100, {"pcgat": ("", (85.4,))}),
    "pcgat_4": _classification(
        {
            "AGConv": ("--nogafm --noeffm", (90.2,)),
            "With GAFM": ("--noeffm", (90.7,)),
            "With EFFM": ("--nogafm", (92.4,)),
            "With both": ("", (93.1,)),
        }
    ),
    "pcgat_figure_8": _classification(
        {f"{n} points": (f"--num_points={n}", ()) for n in (256, 512, 768, 1024)}
    ),
}
