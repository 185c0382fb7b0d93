"""What a release wrote must open in every later one. Each format has a run in `stored/`, which never changes."""

import json
import shutil

import msgspec
import numpy as np
import pytest

from ms_kidney import Segmenter
from ms_kidney.datasets.layouts import find_cases
from ms_kidney.evaluation.scoring import score_case
from ms_kidney.model import FORMAT_VERSION, open_model
from ms_kidney.networks.checkpoints import read_checkpoint
from ms_kidney.recipes.loading import load_recipe
from tests.stages import ROOT, succeed

FINGERPRINTS = {1: "5caa7cdd3b0b8bbd"}


@pytest.fixture(params=range(1, FORMAT_VERSION + 1))
def version(request):
    return request.param


@pytest.fixture
def stored(version):
    return ROOT / f"tests/stored/format_{version}"


def holds(whole, part):
    if isinstance(part, dict):
        return all(key in whole and holds(whole[key], value) for key, value in part.items())
    return whole == part


def test_a_model_and_its_recipe_open_whole(stored, version):
    model = open_model(stored)
    assert holds(json.loads(msgspec.json.encode(model.manifest)), json.loads((stored / "model/model.json").read_text()))
    assert load_recipe(stored / "tiny.yaml").stages == model.recipe.stages
    assert model.fingerprint == FINGERPRINTS[version]


@pytest.mark.parametrize("folder", ["exported", pytest.param("model", marks=pytest.mark.slow)])
def test_a_model_still_finds_kidneys(stored, folder, phantoms):
    scan, truth = find_cases(phantoms)[3].read()
    assert score_case("3", truth, Segmenter(stored / folder, "CPU").segment(scan).mask).kidney_dice > 0.6


@pytest.mark.slow
def test_a_run_resumes_from_its_checkpoint(stored, phantoms, tmp_path):
    folder = shutil.copytree(stored, tmp_path / "run", ignore=shutil.ignore_patterns("model"))
    succeed("train", "--config_path", stored / "tiny.yaml", "--data_path", phantoms, "--output_path", folder)
    np.testing.assert_equal(*(read_checkpoint(run / "model/only.ckpt") for run in (folder, stored)))
