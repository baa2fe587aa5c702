import pytest
import timm
import torch

from amd_networks import Encoder, Ensemble, MeanHead, NetworkError, OutcomeLoss, VolumeNet, load_pretrained

NAME = "resnet18.a1_in1k"


def network(**head):
    torch.manual_seed(0)
    encoder = Encoder(NAME, size=(32, 32), stages=2, precision="float32")
    net = VolumeNet(encoder, MeanHead(encoder.width, [True, False], **head)).eval()
    torch.nn.init.normal_(net.head.weight)
    return net.requires_grad_(False)


def test_padding_changes_nothing():
    net, volumes = network(), torch.rand(2, 1, 5, 32, 32)
    position = torch.tensor([[0.0] * 5, [0, 0, 0, torch.nan, torch.nan]])
    torch.testing.assert_close(net(volumes, position)[1:], net(volumes[1:, :, :3]), atol=1e-4, rtol=1e-4)


def test_pooled_predictions_are_the_mean_probability_and_number():
    net, volume = network(pool="predictions"), torch.rand(1, 1, 4, 32, 32)
    each, (pooled,) = net(volume.transpose(0, 2)), net(volume)
    assert float(pooled[0].sigmoid()) == pytest.approx(float(each[:, 0].sigmoid().mean()), abs=1e-4)
    assert float(pooled[1]) == pytest.approx(float(each[:, 1].mean()), abs=1e-4)
    torch.testing.assert_close(Ensemble(net, 3)(volume)[0], pooled)


def test_unknown_labels_count_for_nothing():
    loss = OutcomeLoss(MeanHead(4, [True, False]))
    outputs, labels = torch.tensor([[0.0, 3.0], [9.0, 9.0]]), torch.tensor([[1.0, 1.0], [torch.nan, torch.nan]])
    assert loss(outputs, labels).item() == pytest.approx(0.693147 + 2)


def test_weights_come_from_a_file_whole_or_not_at_all(tmp_path):
    weights = timm.create_model(NAME).state_dict()
    torch.save(weights, tmp_path / "all.pt")
    torch.save({name: value for name, value in weights.items() if "layer4" not in name}, tmp_path / "part.pt")
    encoder = load_pretrained(Encoder(NAME, size=(32, 32)), tmp_path / "all.pt")
    assert torch.equal(encoder.backbone.layer4[1].conv2.weight, weights["layer4.1.conv2.weight"])
    for name in ("part.pt", "absent.pt"):
        with pytest.raises(NetworkError, match=name):
            load_pretrained(encoder, tmp_path / name)


def test_a_failed_download_is_an_error(monkeypatch):
    def offline(*_, **__):
        raise ConnectionError

    encoder = Encoder(NAME, size=(32, 32))
    monkeypatch.setattr(timm, "create_model", offline)
    with pytest.raises(NetworkError, match="--encoder_weights"):
        load_pretrained(encoder)


def test_bfloat16_is_close_to_float32():
    encoder, bscans = network().encoder, torch.rand(2, 1, 32, 32)
    exact = encoder(bscans)
    encoder.precision = "bfloat16"
    assert 0 < (encoder(bscans) - exact).norm() / exact.norm() < 0.03
