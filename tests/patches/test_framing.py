import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ms_kidney.boxes import overlap
from ms_kidney.inference.stage import cut_patches
from ms_kidney.patches.framing import frame_body, frame_kidneys, patch_box
from ms_kidney.patches.intensity import in_window
from ms_kidney.patches.lattice import Lattice, Volume
from ms_kidney.patches.placement import at_random, upright
from ms_kidney.patches.window import as_bytes
from ms_kidney.recipes.schema import Augmentation
from tests.stages import make_stage

LATTICE = Lattice((0, 0, 0), (3, 3, 3), (20, 90, 110))


def ball(centre, radii):
    grid = np.ogrid[tuple(map(slice, LATTICE.shape))]
    return sum(((at - middle) / radius) ** 2 for at, middle, radius in zip(grid, centre, radii, strict=True)) < 1


def covered(centres, stage):
    result = np.zeros(LATTICE.shape, bool)
    for centre in centres:
        result[overlap(patch_box(centre, stage.output_shape), LATTICE.shape)[0]] = True
    return result


balls = st.builds(
    ball,
    st.tuples(*(st.integers(0, n - 1) for n in LATTICE.shape)),
    st.tuples(st.floats(1, 9), *[st.floats(1, 45)] * 2),
)


@pytest.mark.parametrize("framing", ["centroid", "box", "raster"])
@pytest.mark.parametrize("architecture", ["plain", "three-slices", "padded-3d"])
@given(st.lists(balls, min_size=1, max_size=3))
def test_kidneys_of_any_size_and_number_are_covered_whole(framing, architecture, kidneys):
    stage, mask = make_stage(architecture, framing), np.any(kidneys, axis=0)
    assert covered(frame_kidneys(Volume(mask, LATTICE), LATTICE, stage), stage)[mask].all()


def test_each_kidney_gets_one_patch_a_slice_on_its_centroid():
    mask = ball((10, 40, 25), (3.5, 8, 8)) | ball((10, 50, 80), (3.5, 8, 8))
    part = Volume(mask, LATTICE)[slice(2, 18), slice(20, 70), slice(5, 100)]
    expected = [(z, y, x) for z in range(5, 16) for y, x in ((40, 25), (50, 80))]  # Two slices past each pole.
    assert np.allclose(sorted(frame_kidneys(part, LATTICE, make_stage())), expected)


def test_aligned_patches_follow_a_leaning_kidney_and_unaligned_ones_do_not():
    mask = np.zeros(LATTICE.shape, bool)
    for z in range(20):
        mask[z, 40:45, 30 + z : 35 + z] = True
    aligned, unaligned = (
        np.array(frame_kidneys(Volume(mask, LATTICE), LATTICE, make_stage("padded-3d", kind)))
        for kind in ("centroid", "box")
    )
    assert np.allclose(aligned[:, 0], np.arange(3.5, 16))  # Stride 1 along the axis.
    assert np.allclose(aligned[:, 2], 32 + aligned[:, 0])
    assert np.allclose(unaligned[:, 1:], (42, 41.5))


def test_cubes_overlap_by_half():
    stage = make_stage("padded-3d", "raster", (32, 48, 48), overlap=0.5)
    mask = np.zeros(LATTICE.shape, bool)
    mask[:, :48, :96] = True
    assert [x for *_, x in frame_kidneys(Volume(mask, LATTICE), LATTICE, stage)] == [23.5, 47.5, 71.5]


def test_the_body_is_covered_and_air_is_not():
    body = ball((10, 25, 30), (99, 15, 20))
    stage = make_stage(framing="raster")
    seen = covered(frame_body(Volume(np.where(body, 40, -1000), LATTICE), LATTICE, stage), stage)
    assert seen[body].all()
    assert not seen[:, 60:].any()


@given(st.integers(0, 10**6))
def test_an_aligned_patch_has_the_centroid_at_its_centre_after_any_rotation(seed):
    mask = ball((10, 40, 50), (99, 6, 11)) | ball((10, 46, 56), (99, 5, 5))
    stage = make_stage(patch=(5, 48, 56), augmentation=Augmentation(rotation_degrees=180, scale=(0.8, 1.2), flip=True))
    centre = frame_kidneys(Volume(mask, LATTICE), LATTICE, stage)[10]
    placement = at_random(centre, stage, len(mask), np.random.default_rng(seed))
    patch = placement.cut([mask.astype(np.float32)], stage.output_shape)[0, 0]
    assert np.allclose(np.average(np.indices(patch.shape).reshape(2, -1), 1, patch.ravel()), (23.5, 27.5), atol=0.1)


def test_rotation_takes_every_direction():
    stage = make_stage(augmentation=Augmentation(rotation_degrees=180))
    turns = [at_random((5, 5, 5), stage, 20, np.random.default_rng(seed)).turn for seed in range(100)]
    assert {int(np.arctan2(turn[1, 0], turn[0, 0]) // (np.pi / 4)) for turn in turns} == set(range(-4, 4))


@pytest.mark.parametrize("architecture", ["plain", "three-slices", "padded-3d"])
@given(st.tuples(*(st.floats(0, n - 1) for n in LATTICE.shape)))
def test_training_and_prediction_cut_the_same_patch(architecture, centre):
    stage = make_stage(architecture)
    hu = np.random.default_rng(0).integers(-300, 500, LATTICE.shape).astype(np.int16)
    trained_on = upright(centre, stage, len(hu)).cut([as_bytes(hu.astype(np.float32), stage.grid)], stage.framing.patch)
    (predicted_on,) = cut_patches(Volume(hu, LATTICE), LATTICE, stage, [centre])
    assert np.allclose(in_window(trained_on[0], stage.grid) / 255, predicted_on, atol=3 / 600)
