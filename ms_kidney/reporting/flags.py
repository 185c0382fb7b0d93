"""Reasons to check a result by eye."""

from collections.abc import Iterator, Sequence

from ms_kidney.reporting.findings import Flag, Kidney, Lesion

MIN_ENHANCEMENT_HU = 53.0
MIN_CONFIDENCE = 0.8
MIN_KIDNEY_ML = 20.0

_NAMES = {"right": "right kidney", "left": "left kidney", "both": "horseshoe kidney", "unknown": "kidney"}


def kidney_flags(kidneys: Sequence[Kidney], lesions: Sequence[Lesion]) -> Iterator[Flag]:
    sides = [kidney.side for kidney in kidneys]
    if not kidneys:
        yield Flag("no_kidney", "No kidney was found: check that the scan covers the kidneys.")
    elif "both" in sides:
        yield Flag(
            "horseshoe", "The kidneys are joined across the midline, as in a horseshoe, and are measured as one."
        )
    elif len(kidneys) == 1:
        yield Flag("one_kidney", "Only one kidney was found: the other is absent, outside the scan or missed.")
    if "unknown" in sides:
        yield Flag("unknown_side", "Neither the spine nor the skin is in view, so the kidney's side is unknown.")
    for kidney in kidneys:
        name = _NAMES[kidney.side]
        if kidney.cut:
            yield Flag("kidney_cut", f"The {name} is cut by the scan's edge, so its volume is too low.")
        elif kidney.volume_ml < MIN_KIDNEY_ML:
            yield Flag("small_kidney", f"The {name} is only {kidney.volume_ml:.1f} ml: it is atrophic, or no kidney.")
    for number, lesion in enumerate(lesions, 1):
        if lesion.cut:
            yield Flag("lesion_cut", f"Lesion {number} is cut by the scan's edge, so it may be larger than measured.")


def quality_flags(enhancement_hu: float | None, confidence: float | None, notes: Sequence[str]) -> Iterator[Flag]:
    if enhancement_hu is not None and enhancement_hu < MIN_ENHANCEMENT_HU:
        yield Flag(
            "no_contrast",
            f"The kidneys show little or no contrast ({enhancement_hu:.0f} HU), so tumours cannot be judged.",
        )
    if confidence is not None and confidence < MIN_CONFIDENCE:
        yield Flag("low_confidence", f"The model's confidence is low ({confidence:.2f}): check the outlines.")
    for note in notes:
        yield Flag("scan_note", note)
