"""`ms-kidney segment` with the bundled model, on phantoms."""

import csv
import json
import shutil
import subprocess
import sys

import nibabel as nib
import numpy as np
import pytest
import SimpleITK as sitk

from ms_kidney import KidneyError, Segmenter
from ms_kidney.cli.main import main
from ms_kidney.datasets.phantoms import make_phantom
from ms_kidney.model import BUNDLED
from ms_kidney.reporting.record import write_record
from ms_kidney.scans.reading import read_mask
from ms_kidney.scans.scan import Scan
from ms_kidney.scans.writing import write_scan
from tests.scans.dicom_samples import save_series, series
from tests.scans.samples import LAYOUTS, nifti
from tests.stages import run, succeed

IMAGE, LABEL = make_phantom(1, spacing_mm=(4, 2, 2))
AS_DICOM = {"heights": 4 * np.arange(len(IMAGE.voxels)), "PixelSpacing": [2, 2]}


@pytest.fixture(scope="module")
def segmenter():
    return Segmenter()


@pytest.fixture
def scans(tmp_path):
    for name in ("a", "b"):
        write_scan(IMAGE, tmp_path / f"in/{name}.nii.gz")
    return tmp_path / "in"


def segment(*words):
    return main(["segment", *map(str, words)])


def dice(first, second):
    return 2 * (first & second).sum() / (first.sum() + second.sum())


def stamps(folder, pattern="[ab].*"):
    return {path.name: path.stat().st_mtime_ns for path in folder.glob(pattern)}


def table(folder):
    with (folder / "measurements.csv").open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def test_a_scan_is_segmented_without_mindspore_or_the_network(scans, tmp_path):
    program = (
        "import sys; from ms_kidney.cli.main import main\n"
        "sys.addaudithook(lambda event, _: event.startswith('socket.') and sys.exit(event))\n"
        "assert main(sys.argv[1:]) == 0 and 'mindspore' not in sys.modules"
    )
    subprocess.run(
        [sys.executable, "-c", program, "segment", scans / "a.nii.gz", "-o", tmp_path, "--report"], check=True
    )
    mask, source = nib.load(tmp_path / "a.nii.gz"), nib.load(scans / "a.nii.gz")
    assert (mask.shape, mask.affine.tolist()) == (source.shape, source.affine.tolist())
    assert dice(read_mask(tmp_path / "a.nii.gz").voxels > 0, LABEL.voxels > 0) > 0.8
    record = json.loads((tmp_path / "a.json").read_text())
    assert [kidney["side"] for kidney in record["kidneys"]] == ["right", "left"]
    assert (record["model"], record["files"]) == ("hybrid", ["a.html", "a.json", "a.nii.gz"])


@pytest.mark.parametrize("absent", ["mindspore", "ruamel"])
def test_training_without_its_extra_says_what_to_install(absent, tmp_path):
    program = (
        f"import sys; sys.modules['{absent}'] = None; from ms_kidney.cli.main import main; sys.exit(main(['train']))"
    )
    result = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 1
    assert result.stderr.startswith(f"error: This needs {absent}")


@pytest.mark.slow
def test_dicom_and_all_48_orientations_give_one_mask(segmenter, tmp_path):
    expected = segmenter.segment(save_series(tmp_path / "dicom", series(IMAGE.voxels, **AS_DICOM)))
    assert expected.mask.any()
    for layout in LAYOUTS:
        nifti(IMAGE.voxels, expected.scan.affine, layout).to_filename(tmp_path / "scan.nii")
        segmenter.segment(tmp_path / "scan.nii").save(tmp_path / "mask.nii.gz")
        mask = nib.as_closest_canonical(nib.load(tmp_path / "mask.nii.gz"))
        wanted = nib.as_closest_canonical(nifti(expected.mask, expected.scan.affine))
        assert np.allclose(mask.affine, wanted.affine, atol=1e-3)
        assert (np.asarray(mask.dataobj) != np.asarray(wanted.dataobj)).sum() < 0.001 * (expected.mask > 0).sum()


def test_a_simpleitk_image_goes_in_and_comes_out(segmenter, scans):
    image = sitk.DICOMOrient(sitk.ReadImage(scans / "a.nii.gz"), "IPL")
    result = segmenter.segment(image)
    mask = result.to_sitk()
    assert (mask.GetSize(), mask.GetDirection()) == (image.GetSize(), image.GetDirection())
    assert sitk.GetArrayFromImage(image)[sitk.GetArrayFromImage(mask) == 1].mean() > 80
    assert result.measurements == segmenter.segment(scans / "a.nii.gz").measurements
    with pytest.raises(KidneyError, match="must end in"):
        result.save(scans / "mask.png")


@pytest.mark.parametrize("box", [np.s_[:3], np.s_[:, :, :77], np.s_[20:23, 60:90, 40:71], np.s_[::3, 1:, 2:]])
def test_scans_of_any_size_work(segmenter, box):
    scan = Scan(IMAGE.voxels[box], IMAGE.affine)
    assert segmenter.segment(scan).mask.shape == scan.voxels.shape


def test_accurate_is_another_opinion_of_the_same_anatomy(segmenter):
    usual, accurate = segmenter.segment(IMAGE).mask, Segmenter(accurate=True).segment(IMAGE).mask
    assert 0.9 < dice(usual > 0, accurate > 0) < 1


def test_a_batch_goes_on_past_a_bad_scan(scans, tmp_path):
    (scans / "=1+1 <script>.nii.gz").write_bytes((scans / "a.nii.gz").read_bytes()[:9000])
    result = run("segment", scans, "-o", tmp_path / "out", "--report")
    assert result.returncode == 1
    assert "2 segmented, 1 failed (=1+1 <script>)" in result.stderr
    assert "Traceback" not in result.stderr
    assert {row["name"] for row in table(tmp_path / "out")} == {"a", "b", "'=1+1 <script>"}
    assert "1 &lt;script&gt;" in (tmp_path / "out/index.html").read_text()
    assert not list((tmp_path / "out").glob("*script*"))


def test_a_second_run_does_only_what_is_new(scans):
    out = scans / "results"  # Inside the input, where its masks must not be taken for scans.
    assert segment(scans / "a.nii.gz", "-o", out) == 0
    first = stamps(out)
    assert segment(scans, "-o", out) == 0
    assert stamps(out).items() > first.items()
    assert segment(scans / "a.nii.gz", "-o", out, "--report") == 0
    assert (out / "a.html").exists()
    assert stamps(out)["a.nii.gz"] == first["a.nii.gz"]
    assert {row["name"] for row in table(out)} == {"a", "b"}


def test_other_results_are_replaced_only_when_asked(scans, tmp_path):
    out = tmp_path / "out"
    assert segment(scans, "-o", out) == 0
    first = stamps(out)
    assert segment(scans, "-o", out, "--model", "compact") == 1
    write_scan(make_phantom(2, spacing_mm=(4, 2, 2))[0], scans / "a.nii.gz")
    assert segment(scans, "-o", out) == 1
    assert stamps(out) == first
    assert segment(scans, "-o", out, "--model", "compact", "--overwrite") == 0
    assert {row["model"] for row in table(out)} == {"compact"}


def test_inputs_and_strangers_files_are_never_replaced(scans, tmp_path):
    before = stamps(scans)
    assert segment(scans, "-o", scans, "--overwrite") == 1
    assert stamps(scans, "*") == before
    (tmp_path / "measurements.csv").write_text("mine")
    assert segment(scans, "-o", tmp_path) == 1
    assert (tmp_path / "measurements.csv").read_text() == "mine"


def test_a_failed_write_leaves_no_part_of_the_result(scans, tmp_path, monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("ms_kidney.reporting.output_folder.write_record", full)
    assert segment(scans, "-o", tmp_path / "out") == 1
    assert not list((tmp_path / "out").iterdir())


@pytest.mark.parametrize(("failing", "other"), ["ab", "ba"])
def test_a_failed_write_is_charged_to_its_own_scan(scans, tmp_path, monkeypatch, caplog, failing, other):
    def write(path, record):
        if record.name == failing:
            raise OSError(28, "No space left on device")
        write_record(path, record)

    monkeypatch.setattr("ms_kidney.reporting.output_folder.write_record", write)
    assert segment(scans, "-o", tmp_path / "out") == 1
    assert f"1 segmented, 1 failed ({failing})" in caplog.text
    assert stamps(tmp_path / "out").keys() == {f"{other}.json", f"{other}.nii.gz"}


def test_no_patient_name_reaches_a_log_or_a_page(tmp_path):
    for number in range(3):
        with pytest.warns(UserWarning, match="exceeds"):
            images = series(IMAGE.voxels, number=number, PatientName="Secret", PatientID="Secret" * 20, **AS_DICOM)
        save_series(tmp_path / "study", images, prefix=str(number))
    result = succeed("segment", tmp_path / "study", "-o", tmp_path / "out", "--report", "--format", "dicom-seg")
    texts = [path.read_text() for path in (tmp_path / "out").iterdir() if path.suffix != ".dcm"]
    assert len(texts) == 8
    assert not any("Secret" in text for text in [result.stdout, result.stderr, *texts])


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("model.json", b'"format_version": 1', b'"format_version": 2', "Upgrade"),
        ("model.json", b'"locator.onnx"', b'"../locator.onnx"', "damaged"),
        ("locator.onnx", b"Conv", b"Cone", "not the file that model.json describes"),
    ],
)
def test_a_damaged_model_is_refused(tmp_path, file, old, new, message):
    shutil.copytree(BUNDLED / "compact", tmp_path / "model")
    (tmp_path / "model" / file).write_bytes((BUNDLED / "compact" / file).read_bytes().replace(old, new))
    with pytest.raises(KidneyError, match=message):
        Segmenter(tmp_path / "model")


def test_eval_scores_what_segment_wrote_as_it_scores_the_model(phantoms, tmp_path):
    assert segment(phantoms, "-o", tmp_path / "masks") == 0
    summaries = []
    for source in ([], ["--predictions", str(tmp_path / "masks")]):
        assert main(["eval", "--data_path", str(phantoms), "-o", str(tmp_path), "--overwrite", *source]) == 0
        summaries.append(json.loads((tmp_path / "summary.json").read_text())["per_case"])
    assert summaries[0] == summaries[1]
    assert main(["eval", "--data_path", str(phantoms), "-o", str(tmp_path)]) == 1
