import pytest
import torch

from amd_networks import (
    AttentionHead,
    Encoder,
    Encoder3d,
    MeanHead,
    OutcomeLoss,
    PseudoIntervention,
    VolumeNet,
    explain,
)
from amd_networks.saliency import weight_backpropagation


def network(encoder=None, head=AttentionHead):
    torch.manual_seed(0)
    encoder = encoder or Encoder("resnet18.a1_in1k", size=(32, 32), stages=2, precision="float32")
    net = VolumeNet(encoder, head(encoder.width, [True], pool="predictions")).eval()
    for weight in net.head.parameters():
        torch.nn.init.normal_(weight, std=0.3)
    return net


@pytest.mark.parametrize("encoder", [None, Encoder3d(precision="float32")])
@torch.no_grad()
def test_volumes_of_any_length_share_a_batch(encoder):
    net, volumes = network(encoder), torch.rand(2, 1, 5, 32, 32)
    position = torch.tensor([[-2.0, -1, 0, 1, 2], [-1, 0, 1, torch.nan, torch.nan]])
    alone = net(volumes[1:, :, :3], position[1:, :3])
    torch.testing.assert_close(net(volumes, position)[1:], alone, atol=1e-4, rtol=1e-4)


@torch.no_grad()
def test_the_output_is_the_weighted_probability_and_position_can_be_ablated():
    head, features, position = network().head, torch.randn(1, 4, 768), torch.tensor([[-2.0, -1, 0, 1]])
    each = head(features.transpose(0, 1), position.T).sigmoid()
    assert float(head(features, position).sigmoid()) == pytest.approx(
        float(head.shares(features, position)[0].T @ each)
    )
    assert not torch.equal(head(features, position), head(features, position.flip(1)))
    head.use_position = False
    assert torch.equal(head(features, position), head(features, position.flip(1)))


def test_weight_backpropagation_sums_to_the_logit_in_a_network_without_biases():
    net, bscans = (
        network(Encoder("resnet18.a1_in1k", size=(32, 32), normalise=False, precision="float32")),
        torch.rand(3, 1, 32, 32),
    )
    logits = net(bscans[:, None])[:, 0] - net.head.bias
    torch.testing.assert_close(weight_backpropagation(net, bscans).sum((1, 2, 3)), logits, atol=1e-4, rtol=1e-3)


def test_class_activation_averages_to_the_logit():
    net, volume = network(Encoder3d(precision="float32"), MeanHead), torch.rand(1, 3, 32, 32)
    net.head.pool = "features"
    found = explain(net, volume, torch.zeros(3))
    assert float(found.saliency.mean()) == pytest.approx((net(volume[None]) - net.head.bias).item(), abs=1e-3)


def test_ppi_reaches_the_encoder_through_the_map():
    net, volumes, position = network(), torch.rand(2, 1, 3, 32, 32), torch.zeros(2, 3)
    ppi, labels = PseudoIntervention(network=net, loss=OutcomeLoss(net.head)), torch.tensor([[1.0], [0.0]])
    # With the features cut off, the sparsity term can reach the encoder by no other way.
    terms = ppi.terms(volumes, net.features(volumes).detach(), position, None, labels, torch.ones(2, 1))
    terms["sparsity"].backward()
    assert net.encoder.backbone.conv1.weight.grad.abs().sum() > 0
    assert min(terms["flip"], terms["keep"]) > 0
