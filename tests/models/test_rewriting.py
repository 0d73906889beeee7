import copy

import pytest
import torch
from torch import nn
from torch.nn.functional import conv2d, pad

from hohonet.devices import step_in_memory_order, to_device
from hohonet.inference.tuning import Tuned
from hohonet.models.layers import ConvThenUpsample, WrapConv2d, WrapUpsample, rewrite
from small import small_hohonet

CPU = torch.device("cpu")


def assert_same_values_and_gradients(quick, plain, x, weights):
    x = x.double().requires_grad_()
    results = quick(x), plain(x)
    torch.testing.assert_close(*results)
    pull = torch.randn_like(results[0])
    torch.testing.assert_close(*(torch.autograd.grad(result, [x, *weights], pull) for result in results))


@pytest.mark.parametrize(("kernel", "stride", "width"), [(3, 1, 8), (7, 2, 8), (3, 1, 1), (7, 2, 4)])
def test_wrapping_is_circular_padding(kernel, stride, width):
    layer, reach = WrapConv2d(2, 3, kernel, stride).double(), kernel // 2

    def plain(x):
        return conv2d(pad(x, (reach, reach, 0, 0), "circular"), layer.weight, None, stride, (reach, 0))

    assert_same_values_and_gradients(layer, plain, torch.randn(2, 2, 4, width), [layer.weight])


@pytest.mark.parametrize("factor", [2, 4, 8])
@pytest.mark.parametrize("bias", [False, True])
@pytest.mark.parametrize("rows", [(), (5,)])
def test_convolving_first_changes_neither_values_nor_gradients(factor, bias, rows):
    layer = WrapConv2d(3, 4, bias=bias) if rows else nn.Conv1d(3, 4, 3, padding=1, bias=bias, padding_mode="circular")
    plain = nn.Sequential(WrapUpsample(6, 6 * factor), layer).double()
    assert_same_values_and_gradients(
        ConvThenUpsample(*plain), plain, torch.randn(2, 3, *rows, 6), [*layer.parameters()]
    )


@pytest.mark.parametrize(
    "layer",
    [
        WrapConv2d(64, 64, stride=2),
        WrapConv2d(64, 64, 4),
        nn.Conv2d(64, 64, 3, padding=1),
        nn.Conv2d(64, 64, 3, padding=1, padding_mode="circular"),
        nn.Conv1d(64, 64, 3, padding=1, padding_mode="circular", groups=2),
        nn.Conv1d(64, 64, 3, padding=1, padding_mode="circular", dilation=2),
        nn.Conv1d(64, 64, 3, padding=2, padding_mode="circular"),
    ],
)
def test_a_convolution_of_any_other_kind_keeps_its_place(layer):
    sequence = nn.Sequential(WrapUpsample(16, 128), layer)
    rewrite(sequence)
    assert sequence[1] is layer


def test_a_rewritten_and_a_tuned_network_are_the_plain_one():
    torch.manual_seed(0)
    plain, x = small_hohonet(height=256, channels=64).build(), torch.rand(1, 3, 256, 512)
    for norm in (module for module in plain.modules() if isinstance(module, nn.BatchNorm1d | nn.BatchNorm2d)):
        norm.running_mean.normal_(std=0.1)
        norm.running_var.uniform_(0.3, 1)
    rewritten = copy.deepcopy(plain.eval())
    to_device(rewritten, CPU)
    assert sum(isinstance(module, ConvThenUpsample) for module in rewritten.modules()) == 2
    assert list(rewritten.state_dict()) == list(plain.state_dict())
    tuned = [Tuned(model, CPU, torch.float32) for model in (plain, rewritten)]
    assert not any(isinstance(module, nn.BatchNorm1d | nn.BatchNorm2d) for form in tuned for module in form.modules())
    with torch.inference_mode():
        expected = plain(x)["depth"]
        for form in (rewritten, *tuned):
            torch.testing.assert_close(form(x)["depth"], expected, atol=1e-3 * expected.std().item(), rtol=0)


class NormThenRelu(nn.BatchNorm2d):
    def forward(self, x):
        return super().forward(x).relu()


class UnitConv(nn.Conv2d):
    def forward(self, x):
        return conv2d(x, self.weight / self.weight.norm())


class SideBySide(nn.Sequential):
    def forward(self, x):
        return sum(branch(x) for branch in self)


@pytest.mark.parametrize(
    "layers",
    [
        nn.Sequential(nn.Conv2d(3, 3, 1), NormThenRelu(3)),
        nn.Sequential(UnitConv(3, 3, 1), nn.BatchNorm2d(3)),
        SideBySide(nn.Conv2d(3, 3, 1), nn.BatchNorm2d(3)),
        nn.Sequential(relu := nn.ReLU(), nn.Conv2d(3, 3, 1), relu, nn.BatchNorm2d(3)),
        nn.Sequential(nn.Conv2d(3, 3, 1), nn.BatchNorm2d(3, track_running_stats=False)),
    ],
)
def test_tuning_keeps_the_function_of_a_users_own_layers(layers):
    x = torch.randn(2, 3, 8, 16, generator=torch.Generator().manual_seed(0))
    layers(5 + 3 * x)  # moves the statistics
    layers.config = None
    torch.testing.assert_close(Tuned(layers, CPU, torch.float32)(x), layers.eval()(x))


@pytest.mark.parametrize(("kind", "options"), [(torch.optim.Adam, {}), (torch.optim.SGD, {"momentum": 0.9})])
def test_stepping_in_memory_order_changes_neither_weights_nor_state(kind, options):
    def trained(in_memory_order):
        torch.manual_seed(0)
        layer = nn.Conv2d(4, 5, (3, 2)).to(memory_format=torch.channels_last)
        optimiser = kind(layer.parameters(), 0.01, fused=True, **options)
        if in_memory_order:
            step_in_memory_order(optimiser)
        for _ in range(3):
            layer(torch.randn(2, 4, 6, 6)).square().mean().backward()
            optimiser.step()
            optimiser.zero_grad()
        return layer.state_dict(), optimiser.state_dict()["state"]

    torch.testing.assert_close(trained(True), trained(False), check_stride=True)
