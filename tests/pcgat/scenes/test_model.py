from numpy.testing import assert_allclose, assert_array_equal

import pcgat
from pointcore.backend import keras
from tests.helpers import normal

SMALL = {"block_size": 256, "channels": 4, "k": 4}


def test_a_model_gains_attributes_without_changing_its_answers_and_survives_a_keras_file(tmp_path):
    plain, wider = (pcgat.SceneSegmenter(3, **SMALL, attributes=names) for names in ([], ["intensity"]))
    wider.inherit_weights(plain)
    inputs = wider.example_input()
    inputs["points"] += normal(1, 256, 4)
    answer = wider(inputs)
    assert_allclose(
        answer, plain({**inputs, **{key: inputs[key][..., :-1] for key in ("voxels", "points")}}), atol=1e-4
    )
    wider.save(tmp_path / "a.keras")
    assert_array_equal(keras.models.load_model(tmp_path / "a.keras")(inputs), answer)
