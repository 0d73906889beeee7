"""The authors' networks, as training scripts save them."""

from argparse import Namespace

import pytest
import torch

import hohonet
from hohonet.architectures.horizonnet.network import HorizonNetConfig


@pytest.fixture(scope="module")
def model():
    return HorizonNetConfig(backbone="resnet18", hidden=8).build()


@pytest.fixture(scope="module")
def state(model):
    """Under the HorizonNet authors' names. Their other renamings leave ours as they are."""
    names = {"backbone.": "feature_extractor.encoder.", "refinement.rnn.": "bi_rnn.", "head.": "linear."}
    state = {key: value for key, value in model.state_dict().items() if not key.startswith("normalise.")}
    for ours, theirs in names.items():
        state = {theirs + key[len(ours) :] if key.startswith(ours) else key: value for key, value in state.items()}
    return state


def under(prefix, state):
    return {prefix + key: value for key, value in state.items()}


def other(state):
    return state | {"linear.bias": state["linear.bias"] + 1}


FORMS = {
    "compiled": lambda state: under("_orig_mod.", state),
    "compiled in part": lambda state: {key.replace("encoder.", "encoder._orig_mod."): state[key] for key in state},
    "stacked": lambda state: {"state_dict": under("module.model._orig_mod.net.module.", state)},
    "Lightning": lambda state: {"epoch": 3, "state_dict": under("model.", state) | {"loss.weight": torch.ones(2)}},
    "with an average": lambda state: {"model_ema": other(state), "model": state, "args": Namespace(rate=1)},
    "nested": lambda state: {"optimizer": {"state": {0: {"step": torch.ones(1)}}}, "run": {"model_state_dict": state}},
    "twice": lambda state: {"net": state, "best": state},
}


@pytest.mark.parametrize("form", FORMS)
def test_wrapped_weights_load_as_the_bare_ones(model, state, form, tmp_path):
    torch.save(FORMS[form](state), tmp_path / "saved.pth")
    loaded = hohonet.load_model(tmp_path / "saved.pth")
    assert all(torch.equal(loaded.state_dict()[key], value) for key, value in model.state_dict().items())
    assert loaded.seen is None


def test_two_different_networks_in_one_file_are_named(state, tmp_path):
    torch.save(under("student.", state) | under("teacher.", other(state)), tmp_path / "saved.pth")
    with pytest.raises(hohonet.HohonetError, match=r"several networks, under student\. and teacher\."):
        hohonet.load_model(tmp_path / "saved.pth")
