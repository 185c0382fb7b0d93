"""Mirror images of a patch. A network makes different mistakes on each, and they partly cancel."""

from ms_kidney.recipes.schema import Stage

Axes = tuple[int, ...]

_Z, _Y, _X = -3, -2, -1


def known_flips(stage: Stage) -> list[Axes]:
    """The axes to reverse for each view that training has shown the stage, starting with the patch as it is."""
    flips: list[Axes] = [(), (_Z, _X)] if stage.augmentation.flip else [()]
    if stage.augmentation.rotation_degrees == 180:
        flips += [tuple(sorted({*axes} ^ {_Y, _X})) for axes in flips]
    return flips
