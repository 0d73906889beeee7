import numpy as np
import pytest
import torch

import hohonet

HOHONET = ["depth_resnet50", "depth_resnet50_h256", "layout_resnet34"]
HOHONET += ["semantic_resnet101_rgbd", "semantic_simple_h256", "semantic_simple_h64"]


@pytest.mark.parametrize("name", [*HOHONET, "horizonnet_resnet50"])
def test_the_authors_checkpoint_gives_the_authors_outputs(name, seeded, reference, tmp_path):
    torch.save(seeded.checkpoint(name), tmp_path / "ep60.pth")
    model = hohonet.load_model(tmp_path / "ep60.pth")
    (tmp_path / "ep60.pth").unlink()
    x = torch.from_numpy(seeded.image(name)).permute(2, 0, 1)[None] / 255
    with torch.inference_mode():
        outputs = {key: value[0].numpy() for key, value in model(x).items()}

    expected = np.load(reference / f"reference/checkpoints/{name}.npz")
    assert set(outputs) == set(expected)
    for key, value in outputs.items():
        if stride := {"depth": x.shape[2] // 64, "semantic": x.shape[2] // 16}.get(key):
            value = value[:, ::stride, ::stride]
        assert np.abs(value.reshape(expected[key].shape) - expected[key]).max() < 1e-3 * expected[key].std()
