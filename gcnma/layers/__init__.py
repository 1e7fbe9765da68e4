"""The layers of GCN-MA (Chen, Qiu, Zhang and Bai, Electronics 12(10):2196, 2023)."""

from gcnma.layers.adaptive_fusion import AdaptiveFusion
from gcnma.layers.channel_attention import ChannelAttention
from gcnma.layers.coordinate_reconstructor import CoordinateReconstructor
from gcnma.layers.dgcb import DGCB
from gcnma.layers.dilated_graph_conv import DilatedGraphConv
from gcnma.layers.fem import FEM
from gcnma.layers.graph_conv import GraphConv
from gcnma.layers.masked_multi_head_attention import MaskedMultiHeadAttention
from gcnma.layers.node_shuffle import NodeShuffle
from gcnma.layers.offset_conv import OffsetConv
from gcnma.layers.point_attention import PointAttention
from gcnma.layers.refinement import Refinement
from pointcore.layers.interpolation import FeatureInterpolation
from pointcore.layers.knn import KNN
from pointcore.layers.radius_search import RadiusSearch
from pointcore.layers.sampling import FarthestPointSampling

__all__ = [
    "DGCB",
    "FEM",
    "KNN",
    "AdaptiveFusion",
    "ChannelAttention",
    "CoordinateReconstructor",
    "DilatedGraphConv",
    "FarthestPointSampling",
    "FeatureInterpolation",
    "GraphConv",
    "MaskedMultiHeadAttention",
    "NodeShuffle",
    "OffsetConv",
    "PointAttention",
    "RadiusSearch",
    "Refinement",
]
