"""Small stages and recipes, for tests that need a real one quickly."""

import socket
import subprocess
import sys
from pathlib import Path

from ms_kidney.recipes.schema import Framing, Grid, Hybrid, Plain, Stage, UNet3d

ROOT = Path(__file__).parents[1]
TINY = Path(__file__).with_name("tiny.yaml")

LEAN = {"lean": True, "stride": 2, "converter_width": 2, "aggregation_width": 8, "edge_width": 4}
ARCHITECTURES = {
    "plain": (Plain(widths=(8, 12, 16), stride=2), (5, 32, 48)),
    "three-slices": (Hybrid(widths=(8, 12), decoder_widths=(8,), labelled_slices=3, **LEAN), (5, 32, 48)),
    "lean-hybrid": (Hybrid(widths=(8, 12, 16), decoder_widths=(8, 8), **LEAN), (5, 32, 48)),
    "published-hybrid": (
        Hybrid(widths=(4, 8, 8), decoder_widths=(12, 12), converter_width=2, aggregation_width=8, edge_width=4),
        (5, 32, 48),
    ),
    "padded-3d": (UNet3d(width=2), (8, 32, 48)),
    "unpadded-3d": (UNet3d(width=1, padded=False), (92, 100, 100)),
}


def make_stage(architecture="plain", framing="centroid", patch=None, spacing_mm=(3, 3, 3), overlap=0, **others):
    network, usual_patch = ARCHITECTURES[architecture]
    others.setdefault("regions", ("kidney", "tumor"))
    framing = Framing(framing, patch or usual_patch, overlap)
    return Stage(network=network, grid=Grid(spacing_mm), framing=framing, **others)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def command(*words):
    return [sys.executable, "-m", "ms_kidney", *map(str, words)]


def run(*words, **options):
    """`ms-kidney` in a process of its own, as a user runs it."""
    return subprocess.run(command(*words), capture_output=True, text=True, timeout=900, **options)


def succeed(*words, **options):
    result = run(*words, **options)
    assert result.returncode == 0, result.stderr[-3000:]
    return result
