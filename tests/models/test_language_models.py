import torch

from paralab.baselines.editing import LanguageModels


def test_the_lstms_stay_in_float32_under_autocast(size):
    models, seen = LanguageModels(12, size), []
    for reader in models.readers:
        reader.register_forward_hook(
            lambda _, given, out: seen.append((torch.is_autocast_enabled("cpu"), out[0].dtype))
        )
    tokens = torch.tensor([[7, 8, 9]])
    with torch.autocast("cpu", torch.bfloat16):
        models(tokens, tokens)
    assert seen == [(False, torch.float32)] * 2
