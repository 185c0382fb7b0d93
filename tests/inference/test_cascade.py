"""The cascade's geometry, with engines that read the answer off the HU, so that any error is the cascade's own."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace
from scipy import ndimage

from ms_kidney.inference.cascade import predict
from ms_kidney.inference.cleanup import clean, drop_crumbs
from ms_kidney.patches.framing import working_lattice
from ms_kidney.patches.lattice import Volume
from ms_kidney.recipes.schema import Augmentation, Cleanup, Offshoots, Pieces, Recipe
from ms_kidney.scans.scan import Scan
from tests.stages import make_stage

STAGES = {
    "locator": make_stage(framing="raster", spacing_mm=(3, 4, 4), regions=("kidney",)),
    "segmenter": make_stage(spacing_mm=(3, 1.5, 1.5)),
}
RAMPS = {"kidney": (0, 100), "mass": (100, 200), "tumor": (200, 300), "liver": (0, 100)}
HU = np.array([0, 100, 300, 200], np.int16)


def reader(stage):
    context = (stage.framing.patch[0] - stage.output_shape[0]) // 2

    def engine(patches):
        for patch in patches:
            hu = patch[context : len(patch) - context] * 600 - 200
            yield np.stack([np.interp(hu, RAMPS[region], (0, 1)) for region in stage.regions]).astype(np.float32)

    return engine


def painted(*balls, spacing=(3, 1, 1)):
    """Each ball is (label, centre in mm, radius in mm)."""
    z, y, x = (np.arange(0, size, mm) for size, mm in zip((120, 130, 200), spacing, strict=True))
    truth = np.zeros((len(z), len(y), len(x)), np.uint8)
    for label, centre, radius in balls:
        truth[
            (z[:, None, None] - centre[0]) ** 2 + (y[:, None] - centre[1]) ** 2 + (x - centre[2]) ** 2 < radius**2
        ] = label
    return Scan(HU[truth], np.diag([*spacing, 1.0])), truth


def segmented(scan, stages=STAGES, cleanup=None, **engines):
    engines = {name: reader(stage) for name, stage in stages.items()} | engines
    return predict(scan, Recipe("test", stages, cleanup or Cleanup()), engines)[0]


def dice(first, second):
    return 2 * (first & second).sum() / (first.sum() + second.sum())


@given(st.tuples(st.floats(0.8, 6), st.floats(0.7, 2), st.floats(0.7, 2)))
def test_the_mask_lands_on_the_anatomy_at_any_spacing(spacing):
    scan, truth = painted((1, (60, 60, 50), 30), (1, (100, 70, 150), 25), spacing=spacing)
    mask = segmented(scan)
    assert dice(mask > 0, truth > 0) > 0.97
    assert np.abs((np.argwhere(mask).mean(axis=0) - np.argwhere(truth).mean(axis=0)) * spacing).max() < 0.6


@pytest.mark.parametrize("framing", ["centroid", "box", "raster"])
def test_a_tumor_wider_than_the_patch_is_whole(framing):
    scan, truth = painted((1, (60, 65, 100), 58), (2, (60, 65, 100), 50))  # The patch is 48 x 72 mm.
    mask = segmented(scan, STAGES | {"segmenter": make_stage("padded-3d", framing, spacing_mm=(3, 1.5, 1.5))})
    assert dice(mask == 2, truth == 2) > 0.98


@pytest.mark.parametrize(("radius", "zoom_out", "zoom"), [(15, 2, 1), (30, 2, 1.625), (30, 1.2, 1.2), (30, 1, 1)])
def test_the_grid_grows_coarser_only_for_a_kidney_that_needs_it(radius, zoom_out, zoom):
    scan, truth = painted((1, (60, 65, 60), radius), (1, (60, 65, 150), 15))
    stage = replace(STAGES["segmenter"], framing=replace(STAGES["segmenter"].framing, zoom_out=zoom_out))
    kidneys = Volume(truth, Volume.of(scan).lattice)
    assert working_lattice(kidneys.lattice, stage, kidneys).spacing_mm == pytest.approx(
        (3, 1.5 * zoom, 1.5 * zoom), 0.06
    )
    assert dice(segmented(scan, STAGES | {"segmenter": stage}) > 0, truth > 0) > 0.98


def test_a_kidney_is_followed_beyond_what_the_locator_found():
    scan, truth = painted((1, (60, 65, 100), 45))
    locator = reader(STAGES["locator"])

    def one_slice_only(patches):
        return (maps * (maps.sum() > 370) for maps in locator(patches))

    assert dice(segmented(scan, locator=one_slice_only) > 0, truth > 0) > 0.98


def test_a_patch_adds_no_kidney_that_the_locator_did_not_find():
    scan, _ = painted((1, (60, 65, 60), 20), (1, (60, 65, 95), 10))
    scan.voxels[:, :, :82] *= 2
    mask = segmented(scan, locator=reader(make_stage(framing="raster", regions=("mass",))))
    assert (mask[20, 65, [60, 95]] > 0).tolist() == [True, False]


@pytest.mark.parametrize(
    ("augmentation", "views"),
    [(Augmentation(), 1), (Augmentation(20, flip=True), 2), (Augmentation(180), 2), (Augmentation(180, flip=True), 4)],
)
def test_slices_take_turns_at_the_flips_that_training_showed_and_come_back_upright(augmentation, views):
    scan, _ = painted((1, (60, 65, 100), 18), (2, (60, 59, 92), 6))
    scan.voxels[:] = scan.voxels[20]
    stage = STAGES["segmenter"]
    stage = replace(stage, augmentation=augmentation, framing=replace(stage.framing, alternate_flips=True))
    corners = set()

    def watching(patches):
        for maps in reader(stage)(patches):
            corners.add(tuple(np.argwhere(maps[1, 0] > 0.5).mean(axis=0) > (16, 24)))
            yield maps

    assert np.array_equal(segmented(scan, STAGES | {"segmenter": stage}, segmenter=watching), segmented(scan))
    assert len(corners) == views


def test_no_kidney_gives_an_empty_mask_and_no_confidence():
    scan, _ = painted()
    mask, confidence = predict(scan, Recipe("test", STAGES), {name: reader(stage) for name, stage in STAGES.items()})
    assert (mask.shape, mask.any(), confidence) == (scan.voxels.shape, False, None)


def test_cysts_get_their_own_label():
    scan, truth = painted((1, (60, 65, 100), 50), (3, (60, 65, 75), 15), (2, (60, 65, 125), 15))
    mask = segmented(
        scan, STAGES | {"segmenter": make_stage(spacing_mm=(3, 1, 1), regions=("kidney", "mass", "tumor"))}
    )
    assert min(dice(mask == label, truth == label) for label in (1, 2, 3)) > 0.95


THREE = [(1, (60, 65, 30), 25), (1, (60, 65, 100), 20), (1, (60, 65, 170), 10)]  # 65, 34 and 4 ml.


@pytest.mark.parametrize(
    ("cleanup", "kept"),
    [(Cleanup(), [1, 1, 1]), (Cleanup(Pieces(min_ml=10)), [1, 1, 0]), (Cleanup(Pieces(keep_largest=1)), [1, 0, 0])],
)
def test_clean_up_counts_kidneys_only_when_told_to(cleanup, kept):
    assert segmented(painted(*THREE)[0], cleanup=cleanup)[20, 65, [30, 100, 170]].tolist() == kept


def test_a_dropped_lesion_stays_kidney_and_the_others_stay():
    scan, _ = painted((1, (60, 65, 100), 55), (2, (60, 65, 65), 12), (2, (60, 65, 100), 4), (2, (60, 65, 135), 10))
    assert segmented(scan, cleanup=Cleanup(lesions=Pieces(min_ml=1)))[20, 65, [65, 100, 135]].tolist() == [2, 1, 2]


def test_a_speck_on_a_lesions_corner_is_judged_on_its_own():
    lattice = Volume.of(painted()[0]).lattice
    tumor = np.zeros(lattice.shape, np.float32)
    tumor[10:20, 10:20, 10:20] = tumor[20, 20, 20] = 1
    clean({"tumor": Volume(tumor, lattice)}, {}, Cleanup(lesions=Pieces(min_ml=1)))
    assert (tumor.sum(), tumor[20, 20, 20]) == (1000, 0)


@pytest.mark.parametrize(
    ("gap", "peak", "slices"),
    [(3, 1, range(10, 19)), (4, 1, range(10, 13)), (3, 0.8, [])],
    ids=["near", "far", "unsure"],
)
def test_a_sure_lesion_is_filled_in_across_missed_slices_and_grows_no_further(gap, peak, slices):
    lattice = Volume.of(painted()[0]).lattice
    tumor = np.zeros(lattice.shape, np.float32)
    tumor[10:13, 10:20, 10:20], tumor[13 + gap : 16 + gap, 10:20, 10:20] = peak, 0.8
    maps = {"kidney": Volume(np.zeros_like(tumor), lattice), "tumor": Volume(tumor, lattice)}
    clean(maps, {}, Cleanup(lesions=Pieces(min_peak=0.9), lesion_gap_slices=3))
    assert np.flatnonzero(tumor.max(axis=(1, 2)) > 0.5).tolist() == list(slices)
    assert (maps["kidney"].values >= tumor).all()


@pytest.mark.parametrize(("width", "corrected"), [(2, False), (3, True), (12, True)])
@pytest.mark.parametrize("wrong", [0, 1], ids=["notch", "spur"])
def test_one_slices_stray_outline_gives_way_to_its_neighbours(wrong, width, corrected):
    lattice = Volume.of(painted()[0]).lattice
    right = np.zeros(lattice.shape, np.float32)
    right[10:20, 20:50, 20:50] = 1
    kidney = right.copy()
    start = 50 if wrong else 50 - width
    kidney[14, 25:45, start : start + width] = wrong
    expected = kidney.copy()
    if corrected:
        beyond = np.s_[14, 25:45, 52:] if wrong else np.s_[14, 25:45, :48]
        expected[beyond] = right[beyond]
    clean({"kidney": Volume(kidney, lattice)}, {}, Cleanup(kidney_step_mm=2))
    np.testing.assert_array_equal(kidney, expected)


@given(st.lists(st.integers(0, 30), min_size=1, max_size=8), st.floats(0, 1e9))
def test_a_kidney_that_widens_or_narrows_steadily_is_left_as_it_is(radii, step_mm):
    lattice = Volume.of(painted()[0]).lattice[np.s_[0 : len(radii), 0:64, 0:64]]
    distances = np.hypot(*np.ogrid[-32:32, -32:32])
    for order in (sorted(radii), sorted(radii, reverse=True)):
        kidney = np.array([distances < radius for radius in order], np.float32)
        before = kidney.copy()
        clean({"kidney": Volume(kidney, lattice)}, {}, Cleanup(kidney_step_mm=step_mm))
        np.testing.assert_array_equal(kidney, before)


@pytest.mark.parametrize(
    ("piece", "neck", "stays"),
    [
        (np.s_[14:18, 30:44, 66:80], 2, False),
        (np.s_[14:18, 30:44, 66:80], 0, False),
        (np.s_[14:18, 30:44, 66:80], 5, True),
        (np.s_[14:18, 30:44, 90:104], 0, True),
        (np.s_[12:20, 20:50, 66:96], 2, True),
        (np.s_[0:18, 34:42, 66:74], 2, True),
    ],
    ids=["on a thread", "beside", "on a stalk", "far away", "large", "cut by the scan's end"],
)
def test_a_small_piece_that_barely_hangs_on_a_kidney_is_removed(piece, neck, stays):
    lattice = Volume.of(painted()[0]).lattice
    kidney, tumor = np.zeros((2, *lattice.shape), np.float32)
    kidney[10:22, 20:60, 20:60] = kidney[15, 36 : 36 + neck, 60:66] = tumor[piece] = 1
    maps = {"kidney": Volume(kidney, lattice), "tumor": Volume(tumor, lattice)}
    clean(maps, {}, Cleanup(offshoots=Offshoots()))
    assert np.unique([kidney[piece], tumor[piece]]).tolist() == [stays]
    assert kidney[10:22, 20:60, 20:60].all()


@given(st.tuples(*[st.integers(1, 9)] * 3), st.floats(0, 1), st.integers(0, 99))
def test_removing_offshoots_only_ever_removes(shape, share, seed):
    lattice = Volume.of(painted()[0]).lattice[tuple(slice(0, side) for side in shape)]
    before = (np.random.default_rng(seed).random(shape) < share).astype(np.float32)
    kidney = before.copy()
    clean({"kidney": Volume(kidney, lattice)}, {}, Cleanup(offshoots=Offshoots(max_ml=0.01, neck_mm=0)))
    assert (kidney <= before).all()
    assert np.array_equal(kidney[[0, -1]], before[[0, -1]])


@pytest.mark.parametrize(
    ("slices", "probability", "with_kidney", "stays"),
    [
        (np.s_[22:26], 0.9, True, True),
        (np.s_[4:8], 0.9, True, False),
        (np.s_[0:4], 0.9, True, False),
        (np.s_[4:8], 0.96, True, True),
        (np.s_[4:8], 0.9, False, False),
        (np.s_[0:4], 0.9, False, True),
    ],
    ids=["level with a kidney", "far below", "far below and cut", "far below but sure", "alone", "alone and cut"],
)
def test_a_small_piece_far_from_any_kidneys_level_must_be_surer(slices, probability, with_kidney, stays):
    lattice = Volume.of(painted()[0]).lattice
    kidney = np.zeros(lattice.shape, np.float32)
    kidney[20:30, 20:60, 20:60], kidney[slices, 30:50, 130:150] = with_kidney * 0.8, probability
    settings = Pieces(min_confidence=0.88, min_lone_confidence=0.94, trusted_ml=40)
    clean({"kidney": Volume(kidney, lattice)}, {}, Cleanup(kidneys=settings))
    assert (kidney[..., 100:].any(), kidney[..., :100].any()) == (stays, with_kidney)


@pytest.mark.parametrize(("region", "voxels"), [("tumor", 1000), ("mass", 1000), ("kidney", 1001)])
def test_a_crumb_on_the_scans_grid_is_no_lesion(region, voxels):
    lattice = Volume.of(painted()[0]).lattice
    inside = np.zeros(lattice.shape, bool)
    inside[10:20, 10:20, 10:20] = inside[15, 15, 22] = True
    drop_crumbs(region, Volume(inside, lattice), Cleanup(lesions=Pieces(min_ml=0.3)))
    assert inside.sum() == voxels


def test_the_liver_is_removed_before_the_largest_kidneys_are_chosen():
    scan, _ = painted(*THREE)
    scan.voxels[:, :, :65] *= 3
    liver = make_stage(framing="raster", regions=("liver",))
    tumor = make_stage("padded-3d", spacing_mm=(3, 1.5, 1.5), regions=("tumor",))
    stages = {"liver": liver, "kidney": STAGES["locator"], "tumor": tumor}
    brightest = reader(make_stage(framing="raster", regions=("mass",)))

    def the_first_ball(patches):
        return (ndimage.grey_dilation(maps, 5) for maps in brightest(patches))

    def nothing(patches):
        return (0 * patch[None] for patch in patches)

    mask = segmented(scan, stages, Cleanup(Pieces(keep_largest=2)), liver=the_first_ball, tumor=nothing)
    assert mask[20, 65, [30, 100, 170]].tolist() == [0, 1, 1]


@pytest.mark.parametrize(
    ("lesions", "kept"),
    [
        (Pieces(), [2, 2, 2]),
        (Pieces(min_confidence=0.65), [2, 2, 1]),
        (Pieces(min_peak=0.7), [2, 2, 1]),
        (Pieces(min_peak=0.9), [2, 1, 1]),
        (Pieces(min_confidence=1, trusted_ml=5), [2, 2, 2]),
    ],
)
def test_doubtful_lesions_are_dropped(lesions, kept):
    scan, truth = painted((1, (60, 65, 100), 58), *((2, (60, 65, x), 13) for x in (65, 100, 135)))
    scan.voxels[:, :, 83:][truth[:, :, 83:] == 2] = 280
    scan.voxels[:, :, 118:][truth[:, :, 118:] == 2] = 260
    assert segmented(scan, cleanup=Cleanup(lesions=lesions))[20, 65, [65, 100, 135]].tolist() == kept
