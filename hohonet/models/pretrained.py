"""Downloading published weights, such as ImageNet's."""

import errno
import os

from huggingface_hub import hf_hub_download, try_to_load_from_cache
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor

from hohonet.errors import HohonetError, TransientError

FILE = "model.safetensors"
DISK_ERRORS = (errno.ENOSPC, errno.EDQUOT, errno.EACCES, errno.EROFS)


def published_weights(repository: str, title: str) -> dict[str, Tensor]:
    """Downloaded once; after that the hub is not asked."""
    path = try_to_load_from_cache(repository, FILE)
    if not isinstance(path, str):
        try:
            path = hf_hub_download(repository, FILE)
        # Each of the hub's transports has errors of its own, and its releases change the transports.
        except Exception as error:
            if getattr(error, "errno", None) in DISK_ERRORS:
                raise
            raise TransientError(
                f"could not download {title} from huggingface.co/{repository} ({type(error).__name__}). "
                "Check the connection, or fill HF_HOME on a machine that has one"
            ) from None
    try:
        return load_file(path)
    except SafetensorError:
        raise HohonetError(f"the copy of {title} is damaged; delete {os.path.realpath(path)} and try again") from None


def resnet_weights(depth: int) -> dict[str, Tensor]:
    """The state of a ResNet without its classifier."""
    state = published_weights(f"timm/resnet{depth}.tv_in1k", "ImageNet weights")
    return {key: value for key, value in state.items() if not key.startswith("fc.")}
