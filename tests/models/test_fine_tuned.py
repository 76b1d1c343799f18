import pytest
import torch
import transformers

from paralab.inference.search import forced_losses
from paralab.models.seq2seq import FineTuned
from paralab.models.vocabulary import pad

SIZES = {
    f"{side}_{k}": v
    for side in ("encoder", "decoder")
    for k, v in [("layers", 1), ("attention_heads", 2), ("ffn_dim", 16)]
}
T5_SIZES = {"d_kv": 4, "d_ff": 16, "num_layers": 2, "num_heads": 2}
CONFIGS = {
    "t5": T5_SIZES | {"feed_forward_proj": "gated-gelu"},
    "mt5": T5_SIZES,
    "bart": SIZES,
    "marian": SIZES,
    "pegasus": SIZES,
    "m2m_100": SIZES,
}
END, PAD_PIECE, COMMON = 2, 1, [2, 0, 5, 6]
SOURCES, TARGETS = [[9, 5, 8, 9, END], [7, END]], [[0, 8, 9, 6, END], [7, END]]


@pytest.fixture(params=CONFIGS)
def model(request):
    torch.manual_seed(0)
    ids = {"pad_token_id": PAD_PIECE, "eos_token_id": END, "decoder_start_token_id": 3}
    config = transformers.AutoConfig.for_model(
        request.param, vocab_size=12, d_model=8, **ids, **CONFIGS[request.param]
    )
    model = transformers.AutoModelForSeq2SeqLM.from_config(config).eval()
    if hasattr(model, "final_logits_bias"):
        model.final_logits_bias.normal_()
    return model


def to_source(pieces):
    return [piece + 1 for piece in pieces]


def batch(network):
    sources = list(map(to_source, SOURCES))
    return pad(sources), pad(list(map(network.to_target, TARGETS, sources)))


@torch.no_grad()
def test_it_is_the_model_itself_within_the_pieces_it_may_write(model):
    expected = []
    for source, target in zip(SOURCES, TARGETS, strict=True):
        given = torch.tensor([[3, *target[:-1]]])
        logits = model(input_ids=torch.tensor([source]), decoder_input_ids=given).logits[0]
        total = logits[:, list({*COMMON, *source})].logsumexp(-1)
        expected.append(total - logits[range(len(target)), target])
    network = FineTuned(model, COMMON).train()
    expected = torch.nn.utils.rnn.pad_sequence(expected, batch_first=True)
    torch.testing.assert_close(network(*batch(network)), expected, atol=1e-4, rtol=1e-4)


@torch.no_grad()
def test_stepping_gives_the_same_losses_while_rows_branch_and_end(model):
    network = FineTuned(model, COMMON)
    source, target = batch(network)
    state, latest = network.encode(source), torch.full((2,), network.start_token)
    inputs = torch.arange(2)
    for position, rows in enumerate([[1, 0, 0], [2, 1], [0], [0]]):
        log_probabilities, state = network.step(latest, state)
        latest = target[inputs, position]
        losses = network(source, target)[inputs, position]
        found = -log_probabilities.gather(1, latest[:, None])[:, 0]
        torch.testing.assert_close(found, losses, atol=1e-4, rtol=1e-4)
        state, inputs, latest = state.select(torch.tensor(rows)), inputs[rows], latest[rows]


@torch.no_grad()
def test_outputs_that_share_their_steps_keep_their_own_losses(model):
    network, inputs = FineTuned(model, COMMON), torch.tensor([0, 1, 0, 0])
    sources = list(map(to_source, SOURCES))
    pieces = [*TARGETS, [0, 8, END], [0, 11, 5, END]]
    targets = [network.to_target(row, sources[i]) for row, i in zip(pieces, inputs, strict=True)]
    expected = network(pad(sources)[inputs], pad(targets)).sum(1) / (pad(targets) > 0).sum(1)
    found = forced_losses(network, pad(sources), inputs, targets)
    assert found == pytest.approx(expected.tolist(), abs=1e-4)


def test_tokens_turn_back_into_pieces_and_an_unwritable_one_costs_nothing(model):
    network = FineTuned(model, COMMON)
    source = to_source(SOURCES[0])
    assert network.to_pieces(network.to_target(TARGETS[0], source), source) == TARGETS[0]
    [losses] = network(pad([source]), pad([network.to_target([11, 5], source)]))
    assert losses[0] == 0 < losses[1]
