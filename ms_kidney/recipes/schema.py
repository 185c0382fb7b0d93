"""Every key of a recipe, with its default and its limits. Triples are (z, y, x)."""

from typing import Annotated, Literal

from msgspec import Meta, Struct, field

Count = Annotated[int, Meta(ge=1)]
Natural = Annotated[int, Meta(ge=0)]
Positive = Annotated[float, Meta(gt=0, le=1e9)]
Amount = Annotated[float, Meta(ge=0, le=1e9)]
Share = Annotated[float, Meta(ge=0, le=1)]
Widths = Annotated[tuple[Count, ...], Meta(min_length=2)]
Shape = tuple[Count, Count, Count]
Region = Literal["kidney", "mass", "tumor", "liver"]
StageName = Annotated[str, Meta(pattern=r"^[a-z][a-z0-9_]*\Z")]  # It becomes a file's name.


class Section(Struct, frozen=True, forbid_unknown_fields=True):
    pass


class SliceNetwork(Section, frozen=True, tag_field="type"):
    """A network that reads a stack of slices and labels the middle ones."""

    widths: Widths = (16, 32, 64, 128, 256)
    depths: tuple[Count, ...] | None = None
    stride: Literal[1, 2] = 1
    labelled_slices: Count = 1

    def __post_init__(self) -> None:
        for key in self.__struct_fields__:
            value = getattr(self, key)
            levels = len(self.widths) - (key == "decoder_widths")
            if isinstance(value, tuple) and len(value) != levels:
                raise ValueError(f"{key} needs {levels} numbers to go with widths {list(self.widths)}")

    @property
    def convolutions(self) -> tuple[int, ...]:
        return self.depths or (2,) * len(self.widths)

    def output_shape(self, patch: Shape) -> Shape:
        multiple = self.stride * 2 ** (len(self.widths) - 1)
        if patch[0] % 2 == 0 or patch[1] % multiple or patch[2] % multiple:
            raise ValueError(f"patch {list(patch)} needs an odd depth, and sides that are multiples of {multiple}")
        if self.labelled_slices % 2 == 0 or self.labelled_slices > patch[0]:
            raise ValueError(f"labelled_slices must be odd, and at most the patch's depth of {patch[0]}")
        return self.labelled_slices, patch[1], patch[2]


class Plain(SliceNetwork, frozen=True, tag="plain"):
    pass


class Hybrid(SliceNetwork, frozen=True, tag="hybrid"):
    converter_width: Count = 16
    slice_widths: tuple[Count, ...] | None = None
    decoder_widths: tuple[Count, ...] | None = None
    aggregation_width: Count = 80
    edge_width: Count = 16
    lean: bool = False

    def output_shape(self, patch: Shape) -> Shape:
        if patch[0] != 5:
            raise ValueError(f"the hybrid's converter reads 5 slices, not {patch[0]}")
        return SliceNetwork.output_shape(self, patch)


class UNet3d(Section, frozen=True, tag_field="type", tag="unet3d"):
    width: Count = 32
    padded: bool = True

    def output_shape(self, patch: Shape) -> Shape:
        if self.padded and any(side % 8 for side in patch):
            raise ValueError(f"patch {list(patch)} needs sides that are multiples of 8")
        if not self.padded and any(side < 92 or side % 8 != 4 for side in patch):
            raise ValueError(f"patch {list(patch)} needs sides of 92, 100, 108 ... without padding")
        lost = 0 if self.padded else 88
        return patch[0] - lost, patch[1] - lost, patch[2] - lost


class Grid(Section, frozen=True):
    spacing_mm: tuple[Positive, Positive, Positive]
    window_hu: tuple[float, float] = (-200, 400)
    keep_slices: bool = True

    def __post_init__(self) -> None:
        if not self.window_hu[0] < self.window_hu[1]:
            raise ValueError(f"window_hu {list(self.window_hu)} must be [low, high]")


class Framing(Section, frozen=True):
    type: Literal["raster", "centroid", "box"]
    patch: Shape
    overlap: Annotated[float, Meta(ge=0, lt=1)] = 0
    reach_mm: Positive | None = None
    zoom_out: Annotated[float, Meta(ge=1, le=4)] = 1
    alternate_flips: bool = False


class Sampling(Section, frozen=True):
    anywhere: Share = 0
    tumor_free_weight: Amount = 1


class Augmentation(Section, frozen=True):
    rotation_degrees: Annotated[float, Meta(ge=0, le=180)] = 0
    scale: tuple[Positive, Positive] = (1, 1)
    flip: bool = False
    shift_mm: Amount = 0
    contrast: Share = 0
    brightness_hu: Amount = 0
    noise_hu: Amount = 0
    blur: Share = 0
    washout: Share = 0
    cut_stack: Share = 0
    skip_slices: Share = 0
    paste_tumor: Share = 0
    paste_cyst: Share = 0


class Training(Section, frozen=True):
    steps: Natural = 20000
    epochs: Positive | None = None
    batch_size: Count = 16
    optimizer: Literal["adamw", "muon"] = "adamw"
    learning_rate: Positive = 0.003
    weight_decay: Amount = 0.05
    schedule: Literal["cosine", "constant"] = "cosine"
    edge_weight: Amount = 1
    sample_dice: Share = 0
    validations: Natural = 10


class Stage(Section, frozen=True):
    network: Plain | Hybrid | UNet3d
    regions: Annotated[tuple[Region, ...], Meta(min_length=1)]
    grid: Grid
    framing: Framing
    sampling: Sampling = field(default_factory=Sampling)
    augmentation: Augmentation = field(default_factory=Augmentation)
    training: Training = field(default_factory=Training)

    def __post_init__(self) -> None:
        in_plane = self.network.output_shape(self.framing.patch)[1:]
        can_paste = {"kidney", "tumor"} <= set(self.regions) and in_plane == self.framing.patch[1:]
        if (self.augmentation.paste_tumor or self.augmentation.paste_cyst) and not can_paste:
            raise ValueError("paste_tumor and paste_cyst need the regions kidney and tumor, and a padded network")
        if len(set(self.regions)) < len(self.regions) or ("liver" in self.regions and len(self.regions) > 1):
            raise ValueError(f"regions {list(self.regions)} must differ, and the liver needs a stage of its own")

    @property
    def output_shape(self) -> Shape:
        return self.network.output_shape(self.framing.patch)

    @property
    def organ(self) -> Literal["kidney", "liver"]:
        return "liver" if "liver" in self.regions else "kidney"


class Pieces(Section, frozen=True):
    """Which connected pieces of a region stay. A piece's confidence is its mean probability; its peak, its highest."""

    min_ml: Amount = 0
    min_confidence: Share = 0
    min_lone_confidence: Share = 0
    min_peak: Share = 0
    trusted_ml: Amount | None = None
    keep_largest: Count | None = None


class Offshoots(Section, frozen=True):
    max_ml: Amount = 10
    neck_mm: Amount = 2.5
    within_mm: Amount = 10


class Cleanup(Section, frozen=True):
    kidneys: Pieces = field(default_factory=Pieces)
    lesions: Pieces = field(default_factory=Pieces)
    offshoots: Offshoots | None = None
    kidney_step_mm: Amount | None = None
    averaged_peak: Share = 1
    lesion_smoothing: Annotated[float, Meta(ge=0, le=1 / 3)] = 0
    lesion_gap_slices: Annotated[int, Meta(ge=0, le=16)] = 0


class Data(Section, frozen=True):
    validation_fraction: Share = 0.2
    hold_out_mlperf: bool = True
    exclude: tuple[str, ...] = ()


class Recipe(Section, frozen=True):
    name: str
    stages: Annotated[dict[StageName, Stage], Meta(min_length=1)]
    cleanup: Cleanup = field(default_factory=Cleanup)
    data: Data = field(default_factory=Data)
    seed: Natural = 0

    def __post_init__(self) -> None:
        if not any("kidney" in stage.regions for stage in self.stages.values()):
            raise ValueError("one stage must have the region kidney")
        for name, stage in self.stages.items():
            if stage.framing.type != "raster" and not self.is_guided(name):
                raise ValueError(f"stage {name} is framed on kidneys, so an earlier stage must find them")

    def is_guided(self, name: str) -> bool:
        """Whether an earlier stage tells this one where the kidneys are."""
        stages = list(self.stages.values())
        earlier = stages[: list(self.stages).index(name)]
        return self.stages[name].organ == "kidney" and any("kidney" in stage.regions for stage in earlier)
