"""Classifies an object whose pose is not known, by trying each way that it could stand.

A classifier with `any_pose` gives the log odds of "this class, upright" against "anything else". So the odds
of a class are their sum over the poses, each weighted by how often objects are stored that way.
"""

from typing import Any, NamedTuple

import numpy as np

from pcgat.pipeline import Pipeline
from pcgat.poses import box_axes, posed

# Beside an axis that is usually up: the weight of any direction, and what one gains by being near that axis.
ANY_WAY, TILTED, TILT = 0.05, 0.5, np.radians(25)
# At these log odds for a usual axis, the other poses are not tried.
SURE = 3.0


class Vote(NamedTuple):
    """The outcome over all poses.

    Attributes:
        logits: `(classes,)`.
        odds: The log odds of any class, in the pose where they are highest.
        up: The likeliest direction to be up.
    """

    logits: Any
    odds: Any
    up: Any


def vote_over_poses(pipeline: Pipeline, rows: Any) -> Vote:
    """Takes a cloud's sampled rows, as `Pipeline.sample` gives them."""
    xp, model = pipeline.xp, pipeline.model
    axes = [model.up_axis] if pipeline.knows_up else ["y", "z"]
    usual = xp.cast(np.eye(3)[["xyz".index(axis) for axis in axes]], "float64")
    first = _logits(pipeline, rows, [usual[number] for number in range(len(axes))])

    def with_box_axes() -> Vote:
        box = box_axes(rows[:, :3], xp)
        ups = xp.concatenate([box, -box], 0)
        nearness = xp.exp((xp.max(ups @ xp.transpose(usual), 1) - 1) * 2 / TILT**2)
        more = _logits(pipeline, rows, [ups[number] for number in range(6)])
        priors = xp.concatenate([0 * usual[:, 0], xp.log(ANY_WAY + TILTED * nearness)], 0)
        return _outcome(xp.concatenate([first, more], 0), priors, xp.concatenate([usual, ups], 0), xp)

    as_stored = _outcome(first, 0 * usual[:, 0], usual, xp)
    return xp.cond(as_stored.odds > SURE, lambda: as_stored, with_box_axes)


def _logits(pipeline: Pipeline, rows: Any, ups: list[Any]) -> Any:
    xp, model = pipeline.xp, pipeline.model
    clouds = [posed(rows, up, model.up_axis, model.attributes, xp)[: model.num_points] for up in ups]
    return pipeline.logits(xp.stack(clouds))


def _outcome(logits: Any, log_priors: Any, ups: Any, xp: Any) -> Vote:
    odds = xp.logsumexp(logits, 1)
    likeliest = xp.take(ups, xp.argmax(odds + log_priors))
    return Vote(xp.logsumexp(logits + log_priors[:, None], 0), xp.max(odds), likeliest)
