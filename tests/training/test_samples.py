import shutil

import numpy as np
import pytest
from msgspec.structs import replace

from ms_kidney.datasets.cache import cache_cases
from ms_kidney.datasets.layouts import find_cases
from ms_kidney.errors import KidneyError
from ms_kidney.patches.pasting import made_solid
from ms_kidney.recipes.loading import load_recipe
from ms_kidney.recipes.schema import Augmentation, Sampling
from ms_kidney.scans.writing import write_mask
from ms_kidney.training.pipeline import batches
from ms_kidney.training.samples import Sampler

RECIPE = load_recipe("hybrid")


@pytest.fixture(scope="module")
def cached(phantoms, tmp_path_factory):
    return cache_cases(find_cases(phantoms)[:3], RECIPE, list(RECIPE.stages), tmp_path_factory.mktemp("cache"))


def sampler(cached, name="segmenter", **changes):
    return Sampler(cached[name], replace(RECIPE.stages[name], **changes), RECIPE.is_guided(name))


def samples(source, count=80):
    drawn = [source.sample(np.random.default_rng(seed)) for seed in range(count)]
    return (np.stack(part) / 255 for part in zip(*drawn, strict=True))


def test_a_batch_depends_on_its_seed_alone(cached):
    first, other = sampler(cached).batch([0, 1, 5]), sampler(cached).batch([0, 2, 5])
    np.testing.assert_equal(sampler(cached).batch([0, 1, 5]), first)
    assert len({patch.tobytes() for patch in [*first[0], *other[0]]}) == 32


@pytest.mark.parametrize("workers", [1, 2])
def test_the_pipeline_gives_each_step_its_own_batch_in_order(cached, cpu, workers):
    source = sampler(cached)
    given = [patches.asnumpy() for patches, _ in batches(source, [7], range(3, 8), workers)]
    np.testing.assert_equal(given, [source.batch([7, step])[0] for step in range(3, 8)])


def test_targets_stay_on_the_anatomy(cached):
    turning = Augmentation(rotation_degrees=180, scale=(0.8, 1.2), flip=True, shift_mm=8, cut_stack=0.5)
    patches, targets = samples(sampler(cached, augmentation=turning))
    hu, (kidney, tumor, edge) = patches[:, 2] * 600 - 200, targets[:, :, 0].swapaxes(0, 1)
    assert np.percentile(hu[kidney > 0.99], 2) > 0  # Around a kidney is fat, at -100.
    assert (tumor <= kidney + 1e-6).all()
    assert edge[(kidney > 0.4) & (kidney < 0.6)].mean() > 0.5
    assert edge[kidney == 0].mean() < 0.01


def test_the_locator_sees_slices_without_kidney(cached):
    _, targets = samples(sampler(cached, "locator"))
    assert 0.1 < np.mean(targets.max(axis=(1, 2, 3, 4)) == 0) < 0.9


def test_training_can_keep_to_patches_with_tumor(cached):
    _, targets = samples(sampler(cached, sampling=Sampling(tumor_free_weight=0), augmentation=Augmentation()))
    assert targets[:, 1].any(axis=(1, 2, 3)).all()


def test_a_pasted_tumor_is_labelled_where_the_picture_changed(cached):
    (plain, before), (pasted, after) = (
        samples(sampler(cached, augmentation=Augmentation(paste_tumor=p))) for p in (0, 1)
    )
    added = after[:, 1, 0] > before[:, 1, 0]
    assert added.any(axis=(1, 2)).mean() > 0.3
    assert (pasted[:, 2] == plain[:, 2])[~added].all()
    assert (pasted[:, 2] != plain[:, 2])[added].mean() > 0.8
    assert (after[:, 0] >= after[:, 1]).all()


def test_a_pasted_cyst_is_as_thin_as_water_and_is_kidney_but_not_tumor(cached):
    (plain, before), (pasted, after) = (
        samples(sampler(cached, augmentation=Augmentation(paste_cyst=p))) for p in (0, 1)
    )
    changed = pasted[:, 2] != plain[:, 2]
    assert changed.any(axis=(1, 2)).mean() > 0.3
    assert -5 < np.median(pasted[:, 2][changed] * 600 - 200) < 30
    assert (after[:, 0, 0][changed] > 0).all()
    np.testing.assert_equal(after[:, 1], before[:, 1])


@pytest.mark.parametrize(("own_hu", "pasted_hu"), [(10, 42), (90, 90)])
def test_no_pasted_tumor_is_as_thin_as_water(own_hu, pasted_hu):
    share = np.pad(np.full((1, 4, 4), 255, np.uint8), 2)
    hu = np.where(share, own_hu, -100).astype(np.float32)
    assert made_solid(hu, share)[share > 0] == pytest.approx(pasted_hu)


def test_the_cache_is_reused_until_a_label_is_corrected(phantoms, tmp_path):
    shutil.copytree(phantoms / "phantom_000", tmp_path / "data/one")
    (case,) = find_cases(tmp_path / "data")

    def cache():
        return cache_cases([case], RECIPE, ["segmenter"], tmp_path / "cache")["segmenter"][0]

    first = cache()
    written = (first.folder / "image.npy").stat().st_mtime_ns
    assert (cache().folder / "image.npy").stat().st_mtime_ns == written
    assert first.regions[1].any()
    assert not first.image.flags.owndata
    label = case.read_label()
    write_mask(np.minimum(label.voxels, 1), label, case.label)
    assert not cache().regions[1].any()
    assert sorted(path.name for path in case.label.parent.iterdir()) == ["imaging.nii.gz", "segmentation.nii.gz"]
    with pytest.raises(KidneyError, match="hold no"):
        Sampler([cache()], replace(RECIPE.stages["segmenter"], sampling=Sampling(tumor_free_weight=0)), True)


def test_washout_takes_the_contrast_from_kidneys_but_never_from_small_tumors(cached):
    (plain, targets), (washed, _) = (samples(sampler(cached, augmentation=Augmentation(washout=p))) for p in (0, 1))
    has_tumor = targets[:, 1].any(axis=(1, 2, 3))
    healthy = (targets[:, 0, 0] > 0.99) & ~has_tumor[:, None, None]
    assert np.median(washed[:, 2][healthy]) * 600 - 200 < 70 < np.median(plain[:, 2][healthy]) * 600 - 200
    assert np.array_equal(washed[has_tumor], plain[has_tumor])
