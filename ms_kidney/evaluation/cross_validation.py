"""Cross-validation by patient: folds that are stored, a run for each, and one evaluation of them all."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import msgspec

from ms_kidney.datasets.cases import Case
from ms_kidney.datasets.splits import Split, make_folds
from ms_kidney.errors import KidneyError
from ms_kidney.evaluation.evaluating import evaluate
from ms_kidney.evaluation.results import describe, read_results, write_results
from ms_kidney.files import write_text
from ms_kidney.model import Model
from ms_kidney.recipes.schema import Recipe
from ms_kidney.segmenter import Segmenter
from ms_kidney.training.plan import Plan, make_plan


def stored_folds(cases: Sequence[Case], count: int, seed: int, path: Path) -> list[list[Case]]:
    """Each fold's held-out cases, from `path` if it exists. Otherwise they are drawn, and stored there."""
    if not path.exists():
        names = [[case.name for case in fold] for fold in make_folds(cases, count, seed)]
        write_text(path, msgspec.json.format(msgspec.json.encode(names)).decode() + "\n")
    try:
        names = msgspec.json.decode(path.read_bytes(), type=list[list[str]])
    except msgspec.DecodeError as error:
        raise KidneyError(f"{path} must hold a list of case names for each fold ({error}).") from error
    by_name = {case.name: case for case in cases}
    if len(names) != count or sorted(name for fold in names for name in fold) != sorted(by_name):
        raise KidneyError(f"{path} does not divide these {len(cases)} cases into {count} folds. Use another folder.")
    return [[by_name[name] for name in fold] for fold in names]


def fold_plan(
    recipe: Recipe, splits: Mapping[str, Split], held_out: list[Case], pretrained: Model | None, locator: Model | None
) -> Plan:
    kidney = splits["kidney"]
    training = [case for case in [*kidney.training, *kidney.validation] if case not in held_out]
    plan = make_plan(
        recipe, {**splits, "kidney": replace(kidney, training=training, validation=held_out)}, pretrained, locator
    )
    if seen := sorted({case.name for case in held_out} & set(plan.trained_on)):
        raise KidneyError(
            f"A starting model or the liver's data has seen {seen[0]}, which a fold holds out. Use a model for each "
            "fold, as in --locator 'RUN/fold_{fold}'."
        )
    return plan


def evaluate_folds(folds: Mapping[Path, list[Case]], folder: Path, device: str) -> str:
    """Scores each fold's model on the cases that it held out, and all folds together. Returns the summary as text."""
    scores = []
    for run, cases in folds.items():
        segmenter = Segmenter(run, device)
        results = run / f"evaluation-{segmenter.panel.fingerprint}"
        if not (results / "summary.json").exists():
            evaluate(cases, segmenter, segmenter.panel.trained_on, results, {"model": run})
        scores += read_results(results)
    return describe(write_results(sorted(scores, key=lambda score: score.name), folder, {"folds": len(folds)}))
