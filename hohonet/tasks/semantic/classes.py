"""What a network's classes are, and whether a cache's labels mean the same."""

from hohonet.data.cache import Cache
from hohonet.data.class_lists import classes_of
from hohonet.data.record import CLASSES
from hohonet.errors import HohonetError
from hohonet.models.network import Architecture


def predicted_classes(config: Architecture) -> tuple[str, ...]:
    """The name of each channel of the semantic head."""
    numbers = tuple(map(str, range(config.classes)))
    return config.class_names or (CLASSES if config.classes == len(CLASSES) else numbers)


def require_same_classes(config: Architecture, cache: Cache) -> None:
    labelled, predicted = classes_of(cache), predicted_classes(config)
    if labelled != predicted:
        raise HohonetError(
            f"the labels' classes are {', '.join(labelled)}, but the model's are {', '.join(predicted)}. "
            "Fine-tune it with `hohonet train --init`, or set model.class_names"
        )
