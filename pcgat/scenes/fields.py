"""Where a labelled scan keeps its classes."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pcgat.conventions import NO_LABEL
from pcgat.scenes.labelling import ScenePrediction
from pointcore.io.classes import FIELD, NEVER_CLASSIFIED
from pointcore.io.cloud import PointCloud, is_text
from pointcore.io.las.output_header import widened
from pointcore.io.names import find
from pointcore.io.precision import holds

CONFIDENCE = "confidence"
# LAS's point formats before 6 hold no higher class.
FIRST_WIDE_FORMAT, HIGHEST_NARROW_CODE = 6, 31


class ClassFields:
    """Decides for a whole file, from a cloud that spans its values. Earlier classes get another field.

    Attributes:
        like: That cloud with the output's attributes, header and notes.
    """

    def __init__(self, like: PointCloud, codes: Sequence[int]) -> None:
        self.field = find(like.attributes, FIELD) or FIELD
        earlier = like.attributes.get(self.field, np.array([NEVER_CLASSIFIED]))
        self.moved, notes, header = {}, [], like.las_header
        for name in (self.field, CONFIDENCE):
            if name in like.attributes and (name == CONFIDENCE or is_text(earlier) or earlier.any()):
                self.moved[name] = f"previous_{name}"
                while self.moved[name] in like.attributes:
                    self.moved[name] = f"previous_{self.moved[name]}"
                notes.append(f"The input's {name} is kept as {self.moved[name]}.")
        values = np.append(codes, [] if is_text(earlier) else earlier)
        self.dtype = (
            np.uint8 if holds(np.uint8, values) else np.int32 if holds(np.int32, values) else np.float64
        )
        if header and header.point_format.id < FIRST_WIDE_FORMAT and max(codes) > HIGHEST_NARROW_CODE:
            header = widened(header)
            notes.append(
                f"Its point format holds no class over 31, so LAS gets format {header.point_format.id}."
            )
        spanning = np.resize([*codes, NO_LABEL], len(like))
        filled = self.filled(
            like, ScenePrediction(spanning, spanning, np.resize(np.array([0.3, 1], np.float32), len(like)))
        )
        self.like = replace(filled, faces=like.faces, las_header=header, notes=(*like.notes, *notes))

    def filled(self, cloud: PointCloud, prediction: ScenePrediction) -> PointCloud:
        """A point that got no class keeps its own."""
        earlier = cloud.attributes.get(self.field, np.array(NEVER_CLASSIFIED))
        codes = np.where(
            prediction.codes == NO_LABEL, NEVER_CLASSIFIED if is_text(earlier) else earlier, prediction.codes
        )
        moved = {other: cloud.attributes[name] for name, other in self.moved.items()}
        new = {self.field: codes.astype(self.dtype), CONFIDENCE: prediction.confidence}
        return replace(cloud, attributes=cloud.attributes | moved | new, faces=None)
