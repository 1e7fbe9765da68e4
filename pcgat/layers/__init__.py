"""The layers of Yang, Wang, Wei and Yu, Electronic Research Archive 31(12), 2023."""

from pcgat.layers.agconv import AGConv
from pcgat.layers.effm import EFFM
from pcgat.layers.gafm import GAFM
from pointcore.layers.interpolation import FeatureInterpolation
from pointcore.layers.knn import KNN
from pointcore.layers.radius_search import RadiusSearch
from pointcore.layers.sampling import FarthestPointSampling

__all__ = ["EFFM", "GAFM", "KNN", "AGConv", "FarthestPointSampling", "FeatureInterpolation", "RadiusSearch"]
