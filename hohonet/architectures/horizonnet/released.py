"""The HorizonNet authors' `resnet50_rnn__*.pth`."""

from torch import Tensor

from hohonet.architectures.horizonnet.network import COLUMNS_PER_STEP, INITIAL_OUTPUT, HorizonNetConfig
from hohonet.models.layers import Normalise
from hohonet.models.released import Released, State, rename, resnet_name

RULES = (
    (r"^feature_extractor\.encoder\.", "backbone."),
    # Each padded convolution was wrapped as the second module of a sequence.
    (r"(\.conv\d|\.layers\.0)\.1\.", r"\1."),
    (r"^reduce_height_module\.ghc_lst\.(\d)\.layer\.(\d)\.layers\.", r"compression.stages.\1.\2."),
    (r"^bi_rnn\.", "refinement.rnn."),
    (r"^linear\.", "head."),
)


class ReleasedHorizonNet(Released):
    def recognises(self, state: State) -> bool:
        """LED²-Net's files have the same names, and a smaller head."""
        return (
            "bi_rnn.weight_hh_l0" in state
            and len(state.get("linear.bias", ())) == len(INITIAL_OUTPUT) * COLUMNS_PER_STEP
        )

    def convert(self, state: State) -> tuple[HorizonNetConfig, dict[str, Tensor]]:
        ours = rename(state, RULES) | Normalise().state_dict(prefix="normalise.")
        hidden = ours["refinement.rnn.weight_hh_l0"].shape[1]
        return HorizonNetConfig(backbone=resnet_name(ours, "backbone."), hidden=hidden), ours
