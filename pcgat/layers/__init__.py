"""The layers of Yang, Wang, Wei and Yu, Electronic Research Archive 31(12), 2023."""

from pcgat.layers.agconv import AGConv
from pcgat.layers.effm import EFFM
from pcgat.layers.gafm import GAFM
from pointcore.layers.knn import KNN

__all__ = ["EFFM", "GAFM", "KNN", "AGConv"]
