"""Flags that several commands share."""

import argparse
from pathlib import Path

from ms_kidney.devices import DEVICES


def add_model(parser: argparse.ArgumentParser | argparse._MutuallyExclusiveGroup) -> None:
    parser.add_argument("--model", default="hybrid", help="a model's folder, or hybrid (the default) or compact")


def add_device(parser: argparse.ArgumentParser, default: str = "the accelerator that is there") -> None:
    spellings = {name.lower(): name for name in DEVICES}
    parser.add_argument(
        "--device_target",
        type=lambda text: spellings.get(text.lower(), text),
        choices=DEVICES,
        help=f"default: {default}",
    )


def add_prediction(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--accurate", action="store_true", help="average flips, and both bundled models; slower")
    add_device(parser, "the CPU for ONNX weights, else the accelerator that is there")


def add_data(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--data_path", type=Path, default=Path("data/kits19"), help="labelled cases (%(default)s)")


def add_overwrite(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--overwrite", action="store_true", help="replace what an earlier run left in the output")


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number of 1 or more")
    return int(text)
