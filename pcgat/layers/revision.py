from collections.abc import Mapping
from typing import Any

from pcgat.settings import RevisionSettings
from pointcore.models.configurable import Configurable


class Revised(Configurable):
    """A layer or model with a `revision`, which is 1 if a stored config has none."""

    revision: int
    former_arguments: Mapping[str, Any] = RevisionSettings.former_values()
