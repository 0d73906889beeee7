"""Our checkpoints: safetensors that say how to build their own network. The format is in docs/formats.md."""

import json
from pathlib import Path

from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from hohonet.errors import HohonetError
from hohonet.files import check_version, write_bytes
from hohonet.models.network import Architecture, Network, Seen, parse_architecture

FORMAT_VERSION = 1
# One key only: safetensors writes several in no fixed order, and equal weights must give equal files.
METADATA_KEY = "hohonet"


def save_checkpoint(model: Network, path: Path) -> None:
    """Write the weights with their settings and with what they were trained on."""
    description = {"format_version": FORMAT_VERSION, "model": model.config.model_dump(mode="json")}
    description |= {"seen": model.seen.to_json()} if model.seen else {}
    state = {key: value.cpu().contiguous() for key, value in model.state_dict().items()}
    write_bytes(path, save(state, {METADATA_KEY: json.dumps(description)}), durable=True)


def is_checkpoint(path: Path) -> bool:
    """Whether this package wrote the file, in any release."""
    try:
        with safe_open(path, "pt") as file:
            return METADATA_KEY in (file.metadata() or {})
    except (SafetensorError, OSError):
        return False


def load_checkpoint(path: Path) -> Network:
    """The network that `save_checkpoint` wrote, in eval mode."""
    try:
        with safe_open(path, "pt") as file:
            description = json.loads((file.metadata() or {})[METADATA_KEY])
            state = {key: file.get_tensor(key) for key in file.keys()}  # noqa: SIM118 (not a dict)
    except (SafetensorError, OSError, ValueError) as error:
        raise HohonetError(f"{path} cannot be read as a checkpoint: {error}") from None
    except KeyError:
        raise HohonetError(f"{path} does not describe its model, so it is not a checkpoint of this package") from None
    check_version(description, FORMAT_VERSION, path)
    model = restore(parse_architecture(description.get("model", {})), state, path)
    try:
        model.seen = Seen.from_json(description["seen"]) if "seen" in description else None
    except ValueError as error:
        raise HohonetError(f"{path} cannot be read as a checkpoint: {error}") from None
    return model


def restore(config: Architecture, state: dict[str, Tensor], path: Path) -> Network:
    model = config.build()
    try:
        model.load_state_dict(state)
    except RuntimeError as error:
        detail = str(error).splitlines()[-1].strip()[:200]
        raise HohonetError(f"the weights in {path} do not fit a {config.name} network: {detail}") from None
    return model.eval()
