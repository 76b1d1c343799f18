import pytest
import torch

from paralab.models.separator import Gaussian, Quantiser


def test_codes_move_to_the_clusters_and_gradients_pass_straight_through():
    torch.manual_seed(0)
    quantiser, centres = Quantiser(2, groups=1, codes=8), torch.tensor([[3.0, 3], [-3, -3]])
    for _ in range(500):
        quantiser(centres.repeat(8, 1) + torch.randn(16, 2) / 10)
    x = (centres + 0.3).requires_grad_()
    quantised, _ = quantiser.eval()(x)
    assert quantised.allclose(centres, atol=0.1)
    assert torch.autograd.grad(quantised.sum(), x)[0].eq(1).all()


def test_the_kl_term_waits_and_then_rises_to_its_full_weight():
    gaussian, x = Gaussian(4, warm_up=2), torch.ones(1, 4)
    penalties = [gaussian(x)[1].item() for _ in range(5)]
    posterior = torch.distributions.Normal(gaussian.mean(x), (gaussian.log_variance(x) / 2).exp())
    kl = (
        torch.distributions.kl_divergence(posterior, torch.distributions.Normal(0, 1)).mean().item()
    )
    assert penalties == pytest.approx([0, 0, kl / 2, kl, kl])
