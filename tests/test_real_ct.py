"""The bundled models on patients that they were not trained on."""

import json

import numpy as np
import pytest
from scipy import ndimage

from ms_kidney import Segmenter
from ms_kidney.cli.main import main
from ms_kidney.datasets.layouts import find_cases
from ms_kidney.evaluation.scoring import score_case
from ms_kidney.model import bundled_models, open_model
from ms_kidney.scans.reading import read_scan
from ms_kidney.scans.scan import Scan


@pytest.fixture(scope="module")
def segmenter():
    return Segmenter()


@pytest.fixture(scope="module")
def patient(real_data, segmenter):
    scan, truth = find_cases(real_data / "kits19-whole")[0].read()
    return scan, truth, segmenter.segment(scan).mask


def dice(first, second):
    return 2 * (first & second).sum() / (first.sum() + second.sum())


@pytest.mark.parametrize("name", bundled_models())
def test_the_test_patients_were_held_out(name, real_data):
    validation = (real_data / "kits19-slabs/validation.txt").read_text().split()
    held_out = {*validation, "case_00001", "kits_00001_noncontrast", "hcctace_006", "acrinflt_001"}
    trained_on = open_model(name).manifest.trained_on
    assert "case_00002" in trained_on
    assert held_out.isdisjoint(trained_on)


def test_the_bundled_models_can_be_averaged():
    stages = [open_model(name).recipe.stages["segmenter"] for name in ("hybrid", "compact")]
    assert len({(stage.grid, stage.framing, stage.regions) for stage in stages}) == 1


@pytest.mark.slow
@pytest.mark.parametrize(
    ("flags", "kidney", "tumor"),
    [([], 0.968, 0.84), (["--model", "compact"], 0.96, 0.8), (["--accurate"], 0.97, 0.855)],
)
def test_dice_on_the_validation_slabs(real_data, tmp_path, flags, kidney, tumor):
    slabs = real_data / "kits19-slabs"
    cases = ["--data_path", str(slabs), "--cases", str(slabs / "validation.txt")]
    assert main(["eval", *cases, "-o", str(tmp_path), *flags]) == 0
    summary = json.loads((tmp_path / "summary.json").read_text())
    assert summary["cases"] == 32
    assert summary["kidney_dice"] >= kidney
    assert summary["tumor_dice"] >= tumor


def test_a_whole_scan(patient):
    _, truth, mask = patient
    score = score_case("1", truth, mask)
    assert score.kidney_dice >= 0.96
    assert (score.lesions_found >= 2, score.false_positives) == (True, 0)


@pytest.mark.slow
def test_thin_slices_give_the_same_anatomy(patient, segmenter):
    scan, _, mask = patient
    kept = np.s_[:, 100:420, 60:460]
    count = len(scan.voxels) * 6 - 5
    thin = ndimage.zoom(scan.voxels[kept], (count / len(scan.voxels), 1, 1), order=1)
    found = segmenter.segment(Scan(thin, scan.affine * (1 / 6, 1, 1, 1))).mask
    assert dice(found[::6] > 0, mask[kept] > 0) > 0.98


@pytest.mark.parametrize("name", ["hcctace_006", "acrinflt_001"])
def test_other_hospitals_scans_have_two_whole_kidneys_and_no_tumor(real_data, segmenter, name):
    result = segmenter.segment(real_data / f"unlabelled/{name}.nii.gz")
    assert ndimage.label(result.mask, np.ones((3, 3, 3)))[1] == 2
    assert [(kidney.side, kidney.cut) for kidney in result.measurements.kidneys] == [("right", False), ("left", False)]
    assert all(90 < kidney.volume_ml < 330 for kidney in result.measurements.kidneys)
    assert not result.measurements.lesions


@pytest.mark.parametrize("name", ["hcctace_005", "hcctace_007"])
def test_the_training_scans_with_cysts_get_no_tumor_above_1_ml(real_data, segmenter, name):
    lesions = segmenter.segment(real_data / f"unlabelled/{name}.nii.gz").measurements.lesions
    assert sum(lesion.volume_ml for lesion in lesions) < 1


@pytest.mark.parametrize("kept", [np.s_[:], np.s_[:45]], ids=["whole", "pelvis"])
def test_a_large_patients_rectum_is_no_kidney(real_data, segmenter, kept):
    scan = read_scan(real_data / "unlabelled/kits_00001_noncontrast.nii.gz")
    assert not segmenter.segment(Scan(scan.voxels[kept], scan.affine * (1, 1.1, 1.1, 1))).mask[:45].any()


def test_a_pelvis_has_no_kidney(real_data, segmenter):
    scan = read_scan(real_data / "unlabelled/acrinflt_001.nii.gz")
    assert not segmenter.segment(Scan(scan.voxels[:42], scan.affine)).mask.any()


@pytest.mark.slow
def test_checkpoint_mindir_and_onnx_give_one_mask(patient, tmp_path):
    scan, _, by_onnx = patient
    for file_format in ("CKPT", "MINDIR"):
        assert main(["export", "--file_format", file_format, "-o", str(tmp_path / file_format)]) == 0
        mask = Segmenter(tmp_path / file_format, "CPU").segment(scan).mask
        assert (mask != by_onnx).sum() <= 0.001 * (by_onnx > 0).sum()
