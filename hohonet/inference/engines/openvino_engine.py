"""The CPU's engine. Each model is converted and compiled once, then found in the cache."""

import threading
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path

from hohonet.inference.engines import cache, runtime
from hohonet.inference.engines.calibration import Calibration, Inputs
from hohonet.inference.engines.conversion import convert, quantise
from hohonet.inference.engines.engine import AccuracyCost, Engine, Pictures, checked_depths, single_inputs
from hohonet.inference.engines.runtime import openvino
from hohonet.models.network import Architecture, Network, parse_architecture
from hohonet.tasks.scorer import Outputs

TRUNK, REST = "trunk.blob", "rest.blob"


@dataclass(eq=False)
class OpenVinoEngine(Engine):
    """Runs one picture at a time on all of torch's threads: a larger batch would only spill the processor's caches."""

    config: Architecture
    precision: str  # of the trunk; the rest is always in float32
    trunk: openvino.CompiledModel
    rest: openvino.CompiledModel
    accuracy_cost: AccuracyCost | None = None

    @classmethod
    def build(cls, model: Network, precision: str, calibration: Calibration | None = None) -> "OpenVinoEngine":
        trunk, rest = convert(model)
        first = "fp32" if calibration else precision
        engine = cls(model.config, first, runtime.compile_model(trunk, first), runtime.compile_model(rest, "fp32"))
        if calibration:
            trial = calibration.held_out or calibration.used
            exact = engine.infer(trial)
            engine.precision, engine.trunk = "int8", runtime.compile_model(quantise(trunk, calibration.views()), "int8")
            engine.accuracy_cost = AccuracyCost.measure(engine.infer(trial), exact, bool(calibration.held_out))
        return engine

    @classmethod
    def restore(cls, entry: Path, precision: str) -> "OpenVinoEngine | None":
        if not (found := cache.read(entry)):
            return None
        description, blobs = found
        try:
            trunk, rest = runtime.import_model(blobs[TRUNK], precision), runtime.import_model(blobs[REST], "fp32")
        except (KeyError, RuntimeError):
            return None
        cost = description["accuracy_cost"] and AccuracyCost(**description["accuracy_cost"])
        return cls(parse_architecture(description["model"]), precision, trunk, rest, cost)

    def store(self, entry: Path) -> None:
        cost = self.accuracy_cost and asdict(self.accuracy_cost)
        blobs = {TRUNK: runtime.export_model(self.trunk), REST: runtime.export_model(self.rest)}
        cache.write(entry, {"model": self.config.model_dump(mode="json"), "accuracy_cost": cost}, blobs)

    def run(self, images: Pictures, depths: Pictures | None) -> list[Outputs]:
        return self.infer(single_inputs(images, depths))

    def infer(self, pictures: list[Inputs]) -> list[Outputs]:
        # A request holds its inputs and outputs, so each call has its own.
        trunk, rest = self.trunk.create_infer_request(), self.rest.create_infer_request()
        results = (rest.infer([*inputs, *trunk.infer(inputs).to_tuple()]) for inputs in pictures)
        return [{port.any_name: value[0] for port, value in result.items()} for result in results]

    def describe(self) -> str:
        return f"OpenVINO, {self.precision}"


class Int8Engine(Engine):
    """Unless it was calibrated, it takes the first pictures that show anything. Blank ones before them get float32."""

    def __init__(self, config: Architecture, load: Callable[[str, Calibration | None], Engine]) -> None:
        self.config, self._load = config, load
        self._lock = threading.RLock()
        self._engine: Engine | None = None

    def calibrate(self, images: Pictures, depths: Pictures | None = None) -> None:
        if calibration := Calibration.of(images, checked_depths(self.config, images, depths)):
            with self._lock:
                self._engine = self._load("int8", calibration)
                self.accuracy_cost = self._engine.accuracy_cost

    def run(self, images: Pictures, depths: Pictures | None) -> list[Outputs]:
        with self._lock:
            if self.accuracy_cost is None:
                self.calibrate(images, depths)
            engine = self._engine = self._engine or self._load("fp32", None)
        return engine.run(images, depths)

    def describe(self) -> str:
        return "OpenVINO, int8"
