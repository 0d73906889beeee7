"""`hohonet nightly` at the demo's size, on a copy of the code into which faults are planted."""

import re
from contextlib import contextmanager

import pytest

from workspace import Workspace

pytestmark = pytest.mark.slow

MODEL, AUGMENTATION = "hohonet/architectures/hohonet/network.py", "hohonet/data/augment.py"
ROWS = ("hohonet-2 / depth_stanford2d3d", "hohonet-3b / semantic_rgb", "hohonet-3c / layout_hohonet")
# The libraries' own switches, with which this CPU computes as one without AVX-512 would.
OLDER_CPU = {
    "ATEN_CPU_CAPABILITY": "avx2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "OPENBLAS_CORETYPE": "Haswell",
    "OPENCV_CPU_DISABLE": "AVX512-SKX",
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
}
ONE_COLUMN_OFF = """
_forward = HoHoNet.forward
HoHoNet.forward = lambda self, x: _forward(self, x.roll(1, -1))
"""
PICTURE_FLIPPED_ALONE = """
_apply = Augmentation.apply
Augmentation.apply = lambda self, batch: _apply(self, batch | {"image": batch["image"].flip(2)})
"""
A_TENTH_OF_THE_STEPS = """
_run = run
def run(plan):
    _run(plan.model_copy(update={"recipe": plan.recipe.model_copy(update={"steps": plan.recipe.steps // 10})}))
"""
HALF_AS_LONG_AGAIN = """
import time
_forward = HoHoNet.forward
def _slowly(self, x):
    start = time.thread_time()
    outputs = _forward(self, x)
    time.sleep((time.thread_time() - start) / 2)
    return outputs
HoHoNet.forward = _slowly
"""


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("nightly"), "demo")
    workspace.run("hohonet", "nightly", "--accept", "--seed", 0)
    return workspace


@contextmanager
def planted(path, fault):
    """At the end of the file, so that it does not depend on the file's wording."""
    sound = path.read_bytes()
    path.write_bytes(sound + fault.encode())
    try:
        yield
    finally:
        path.write_bytes(sound)


def failing_cells(workspace, file, fault):
    with planted(workspace.folder / file, fault):
        result = workspace.run("hohonet", "nightly", "--seed", 4, check=False)
    assert result.returncode == 1
    assert "Traceback" not in result.stdout
    cells = re.findall(r"^  (.+): \S+, allowed \S+ to \S+", result.stdout, re.MULTILINE)
    summary = (workspace.folder / "nightly/demo/summary.md").read_text(encoding="utf-8")
    assert all(f"- {cell}: " in summary for cell in cells)
    return set(cells)


def checks_of(cells):
    return {cell.partition(" / ")[0] for cell in cells}


@pytest.mark.parametrize(("seed", "cpu"), [(1, {}), (2, {}), (3, OLDER_CPU)], ids=["1", "2", "3 on an older CPU"])
def test_sound_code_passes(workspace, monkeypatch, seed, cpu):
    monkeypatch.setattr(workspace, "environment", workspace.environment | cpu)
    output = workspace.run("hohonet", "nightly", "--seed", seed).stdout
    assert "The nightly passed" in output
    assert cpu or "not checked" not in output


def test_a_fault_in_the_model_fails(workspace):
    cells = failing_cells(workspace, MODEL, ONE_COLUMN_OFF)
    assert f"checkpoint / {ROWS[0]} / mae (clip-10m)" in cells
    assert all(any(cell.startswith(f"checkpoint / {row}") for cell in cells) for row in ROWS)
    assert checks_of(cells) == {"checkpoint"}


def test_a_fault_in_the_augmentation_fails(workspace):
    cells = failing_cells(workspace, AUGMENTATION, PICTURE_FLIPPED_ALONE)
    assert cells >= {f"batch / {row} / input" for row in ROWS}
    assert checks_of(cells) <= {"batch", "training"}


def test_a_fault_in_the_train_stage_fails(workspace):
    cells = failing_cells(workspace, "pipeline/hohonet_pipeline/stages/train.py", A_TENTH_OF_THE_STEPS)
    assert cells >= {f"training / {row} / training loss" for row in ROWS}
    assert checks_of(cells) == {"training"}


def test_a_slow_down_fails(workspace):
    cells = failing_cells(workspace, MODEL, HALF_AS_LONG_AGAIN)
    assert cells >= {f"speed / {row} / forward pass" for row in ROWS}
    assert checks_of(cells) == {"speed"}
