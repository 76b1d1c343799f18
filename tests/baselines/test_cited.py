"""The five cited systems under a stock Trainer, and what makes each that system."""

import ast
import inspect
import random
from dataclasses import replace
from statistics import mean

import pytest
import torch
from pytorch_lightning import Trainer

import paralab
from paralab.baselines.dnpg import Dnpg, Fluency
from paralab.baselines.editing import Editing
from paralab.baselines.liu import OWN, PIVOT, Bilingual, Liu
from paralab.baselines.mtl import Mtl
from paralab.baselines.pointer import Pointer
from paralab.baselines.sowreap import SowReap, X, Y, abstracted, order_of
from paralab.data import ParaphraseDataModule
from paralab.data.bitext import sample_bitext
from paralab.data.dataset import Dataset
from paralab.data.pairs import Pair
from paralab.data.sample import build_sample
from paralab.data.text_datamodule import TextBatch
from paralab.inference.generator import Prompt
from paralab.inference.search import forced_losses
from paralab.inference.settings import SearchSettings
from paralab.models.copying import shifted
from paralab.models.vocabulary import BOS, EOS, pad
from paralab.text.sentence import Sentence
from paralab.text.words import split_words

SAMPLE = build_sample()
TEXTS = [cluster[0] for cluster in SAMPLE.valid[:30]]
SMALL = {"width": 32, "feedforward": 64, "encoder_layers": 1, "decoder_layers": 1}
GREEDY = SearchSettings("greedy")
KINDS = [Pointer, Mtl, Dnpg, SowReap, Liu]
NAMES = [f"{start}{end}" for start in ("bal", "tor", "vin", "zek") for end in "aeiouy"]


def trainer(steps):
    flags = {"gradient_clip_val": 1.0, "limit_val_batches": 0, "barebones": True}
    return Trainer(accelerator="cpu", max_steps=steps, **flags)


def fitted(kind, steps, dataset=SAMPLE, pairs_from=None, seed=0, **options):
    torch.manual_seed(seed)
    options.setdefault("learning_rate", 1e-2)
    module = kind(network=SMALL, decoding={"selection.selector": None}, **options)
    if kind is Liu:
        pairs_from = pairs_from or translations()
    data = ParaphraseDataModule(dataset, batch_size=32, seed=seed, pairs_from=pairs_from)
    trainer(steps).fit(module, data)
    return module.eval(), data


def translations():
    bitext = sample_bitext()
    return bitext._replace(lines=bitext.lines[::3]).as_dataset()


def corpus_of(make, clusters=600):
    rng = random.Random(0)
    made = [make(rng) for _ in range(clusters)]
    return Dataset("toy", True, made[40:], made[:20], made[20:40])


def greedy(module, prompts):
    prompts = [p if isinstance(p, Prompt) else Prompt.plain(Sentence(p)) for p in prompts]
    found = module.generator.write(prompts, GREEDY, 0)
    return [split_words(own[0].text) if own else () for own in found]


def tensors(module, sources, targets):
    prompts = (Prompt.plain(Sentence(text)) for text in sources)
    examples = map(module.generator.example, prompts, map(Sentence, targets))
    return list(map(pad, zip(*examples, strict=True)))


@pytest.fixture(scope="module", params=KINDS)
def brief(request):
    return fitted(request.param, 25, replace(SAMPLE, train=SAMPLE.train[:300]))


def test_a_search_sees_the_losses_of_training_whatever_the_padding(brief):
    module, targets = brief[0], [cluster[1] for cluster in SAMPLE.valid[:6]]
    source, target = tensors(module, TEXTS[:6], targets)
    known = [row for row in range(6) if 4 not in target[row]]  # a search never writes [UNK]
    whole = module.network(source, target).sum(1) / (target > 0).sum(1)
    assert known and len({len(split_words(text)) for text in TEXTS[:6]}) > 1
    for row in known:
        alone, wanted = tensors(module, TEXTS[row : row + 1], targets[row : row + 1])
        [stepped] = forced_losses(module.network, alone, torch.tensor([0]), wanted.tolist())
        assert stepped == pytest.approx(whole[row].item(), abs=1e-4)


def test_a_saved_model_and_a_checkpoint_write_what_the_module_does(brief, tmp_path):
    module = brief[0]
    module.save(tmp_path / "model")
    module.trainer.save_checkpoint(tmp_path / "last.ckpt")
    restored = type(module).load_from_checkpoint(tmp_path / "last.ckpt").eval()
    for strategy in ("beam", "sample", "dips"):
        models = module.paraphraser(), paralab.load(tmp_path / "model"), restored.paraphraser()
        decoding = replace(module.decoding, search=SearchSettings(strategy, 4))
        ours, *others = (replace(m, decoding=decoding).draw(TEXTS[:3], 1, 0) for m in models)
        assert any(draw.candidates for draw in ours) and others == [ours, ours]


def test_every_weight_has_a_gradient_as_ddp_needs(brief, monkeypatch):
    module, data = brief
    monkeypatch.setattr(module, "log", lambda *_, **__: None)
    draw = getattr(module, "training_pairs", type(data).training_pairs)
    one = TextBatch.of(draw(data, random.Random(0))[:1])
    module.train().zero_grad()
    module.training_step(one, 0)["loss"].backward()
    module.eval()
    assert not [name for name, p in module.named_parameters() if p.requires_grad and p.grad is None]


@pytest.mark.parametrize("kind", KINDS)
def test_each_uses_no_private_name_but_its_own(kind):
    code = inspect.getmodule(kind)
    nodes = list(ast.walk(ast.parse(inspect.getsource(code))))
    own = {node.name for node in nodes if isinstance(node, ast.FunctionDef)}
    used = {node.attr for node in nodes if isinstance(node, ast.Attribute)}
    used |= {node.name for node in nodes if isinstance(node, ast.alias)}
    classes = [
        c for c in vars(code).values() if inspect.isclass(c) and c.__module__ == code.__name__
    ]
    bases = {base for c in classes for base in c.__mro__ if base.__module__ != code.__name__}
    inherited = {name for base in bases for name in vars(base)}
    foreign = (used - own - {"_replace"}) | (
        own & inherited
    )  # that one is NamedTuple's, and public
    assert not [name for name in foreign if name.startswith("_") and not name.endswith("__")]


def test_the_pointer_writes_a_word_outside_its_vocabulary():
    module, _ = fitted(Pointer, 200)
    [written] = greedy(module, ["What is the best way to learn zorbing?"])
    assert "zorbing" in written and "zorbing" not in module.vocabulary


def test_coverage_lowers_repeats():
    """Every other word is the same, so a decoder easily loses its place."""

    def lists(rng):
        names = rng.sample(NAMES, rng.randint(4, 9))
        return [" and ".join(names), " or ".join(names)]

    def repeats(coverage, seed):
        """In 20 steps, so that an output that never ends counts too."""
        module, data = fitted(Pointer, 80, corpus_of(lists), seed=seed, coverage=coverage)
        source, _ = tensors(module, *zip(*data.dataset.valid, strict=True))
        state, steps = module.network.encode(source), [torch.full((len(source),), BOS)]
        for _ in range(20):
            scores, state = module.network.step(steps[-1], state)
            steps.append(scores.argmax(1).where(steps[-1] != EOS, EOS))
        names = set(module.vocabulary.encode(NAMES, ()))
        written = [[t for t in row if t in names] for row in torch.stack(steps, 1).tolist()]
        assert mean(len(set(own)) for own in written) > 3
        return sum(len(own) - len(set(own)) for own in written)

    covered, plain = (sum(repeats(weight, seed) for seed in range(3)) for weight in (1.0, 0.0))
    assert 2 * covered < plain


def test_the_language_model_of_mtl_is_blind_to_the_source():
    module, _ = fitted(Mtl, 5)
    network, states = module.network, []
    network.language.register_forward_hook(lambda _, given, made: states.append(made[0]))
    source, target = tensors(module, TEXTS[:2], ["What is the best way?"] * 2)
    losses = network(source, target)
    assert states[0][0].equal(states[0][1]) and not losses[0].allclose(losses[1])

    network.zero_grad()
    network.language_loss(target).backward()
    taught = {name for name, weights in network.named_parameters() if weights.grad is not None}
    assert {name for name in taught if not name.startswith("language")} == {
        "encoder.embedding.weight"
    }


def test_mtl_learns_the_targets_language_from_its_sentences_alone():
    target = corpus_of(lambda rng: [f"thou art {rng.random()} indeed", "a secret reference"])

    def loss(weight):
        module, _ = fitted(Mtl, 40, target, SAMPLE, language_weight=weight)
        assert "thou" in module.vocabulary and "secret" not in module.vocabulary
        tokens = module.vocabulary.encode_alone(split_words("thou art 0.5 indeed"))
        return module.network.language_loss(torch.tensor([tokens]))

    assert loss(1.0) < 1.5 < 3 < loss(0.0)


def test_mtl_does_not_go_over_a_few_sentences_again_and_again():
    few = corpus_of(lambda rng: [f"thou art {rng.random()}"], clusters=90)
    pairs = Mtl().training_pairs(ParaphraseDataModule(few, pairs_from=SAMPLE), random.Random(0))
    own = [i for i, pair in enumerate(pairs) if pair.sentence != pair.target]
    assert len(own) == 3 * len(few.train) and max(own) > len(pairs) / 2


@pytest.fixture(scope="module")
def decomposed():
    forms = ["how do i learn {} {} ?", "what is the easiest way to master {} {} ?"]

    def cluster(rng):
        names = rng.sample([*rng.sample(NAMES, 3), f"rare{rng.random()}"], 2)
        return [form.format(*names) for form in forms]

    return fitted(Dnpg, 120, corpus_of(cluster))


def test_dnpg_sends_the_template_and_the_details_to_different_decoders(decomposed):
    module, wanted = decomposed[0], "what is the easiest way to master bala zorbing ?"
    source, target = tensors(module, ["how do i learn bala zorbing ?"], [wanted])
    state = module.network.encode(source)
    assert state.details[0].tolist() == [0, 0, 0, 0, 1, 1, 0, 0]
    mixture, _ = module.network.predict(shifted(target), state)
    is_detail = mixture.logits[0] > 0
    assert is_detail.tolist() == [False] * 7 + [True] * 2 + [False] * 2
    template, detail = mixture.template.of(target)[0], mixture.detail.of(target)[0]
    assert template[~is_detail].min() > 0.9 and template[is_detail].max() < 0.2
    assert detail[is_detail].min() > 0.5


def test_its_sentence_level_is_blind_to_details_and_its_phrase_level_is_local(decomposed):
    module, topics = decomposed[0], ["bala tore", "vini zeko"]
    sides = ([form.format(t) for t in topics] for form in ("how do i learn {} ?", "{} how do i ?"))
    source, target = tensors(module, *sides)
    state = module.network.encode(source)
    mixture, _ = module.network.predict(shifted(target), state)
    torch.testing.assert_close(*mixture.template.states)
    first, second = state.phrase.pointer_keys
    assert first.isclose(second, atol=1e-5).all(1).tolist() == [True] * 3 + [False] * 5


def test_adaptation_raises_the_reward_by_the_separator_and_the_aggregator_alone():
    """The pairs leave open whether a topic is kept, and the reward is for keeping it."""

    def cluster(rng):
        topic = f"rare{rng.random()}"
        return [f"how do i {topic} ?", "what is it ?", f"what is it {topic} ?"]

    def chance():
        pair = tensors(module.eval(), ["how do i zorb ?"], ["what is it zorb ?"])
        return module.network(*pair)[0, 3].neg().exp()

    module, data = fitted(Dnpg, 100, corpus_of(cluster))
    open_chance = chance()
    before = {name: own.clone() for name, own in module.network.named_parameters()}
    module.adapt(lambda outputs: [5.0 * ("rare" in " ".join(own)) for own in outputs], 1e-2)
    trainer(30).fit(module.train(), data)
    moved = {name for name, own in module.network.named_parameters() if not own.equal(before[name])}
    assert {name.split(".")[0].removesuffix("_head") for name in moved} == {
        "separator",
        "aggregator",
    }
    assert chance() > open_chance + 0.1


def test_the_reward_pays_for_order_and_not_for_unknown_words():
    def sentence(rng):
        return [f"what is the {rng.choice(NAMES)} of rare{rng.random()} odd{rng.random()} ?"]

    models, data = fitted(Editing, 60, corpus_of(sentence))
    texts = ["what is the bala of zorb city ?", "what is the zorb of zorb city ?", "zorb " * 8]
    real, vague, nonsense = Fluency(models, data.unpaired().texts)(list(map(split_words, texts)))
    assert real > vague > nonsense

    def free(rng):  # a third of the words are unknown, and no word's place tells anything
        return [" ".join(rng.choice([*NAMES[:8], *[f"rare{rng.random()}"] * 4]) for _ in range(6))]

    models, data = fitted(Editing, 60, corpus_of(free))
    known, unknown = Fluency(models, data.unpaired().texts)([tuple(NAMES[:6]), ("zorb",) * 6])
    assert unknown == pytest.approx(known, abs=0.25)


def test_a_word_takes_its_place_in_the_target_or_else_follows_the_last():
    source, target = map(split_words, ["Why do cats hate water?", "Water is hated by a cat?"])
    assert [source[i] for i in order_of(source, target)] == [
        "why",
        "do",
        "water",
        "hate",
        "cats",
        "?",
    ]


def test_sow_learns_from_two_phrases_that_change_places():
    sides = map(split_words, ["Is Ann's red car in Rome?", "In Rome, is there a red car?"])
    prompt, target = abstracted(Pair(*sides, 0), random.Random(0))
    assert prompt.source.words == ("is", "ann", "'s", X, "in", Y, "?") and prompt.draft == (Y, X)
    assert target.words == ("in", Y, ",", "is", "there", "a", X, "?")
    assert abstracted(Pair(("red", "car"), ("red", "car", "!"), 0), random.Random(0)) is None


def test_reap_follows_the_order_that_it_is_given_and_sow_proposes_others():
    def cluster(rng):
        names = rng.sample(NAMES, 3)
        return ["{} and {} or {}".format(*rng.sample(names, 3)) for _ in range(3)]

    module, data = fitted(SowReap, 250, corpus_of(cluster))
    pairs = [list(map(Sentence, own[:2])) for own in data.dataset.valid + data.dataset.test]
    written = greedy(module, [Prompt(source, target.words) for source, target in pairs])
    assert (
        mean(words == target.words for words, (_, target) in zip(written, pairs, strict=True)) > 0.9
    )

    sources = [source for source, _ in pairs]
    for source, orders in zip(
        sources, module.generator.orders([s.words for s in sources]), strict=True
    ):
        assert orders and source.words not in orders
        assert all(sorted(order) == sorted(source.words) for order in orders)


def test_the_content_code_of_liu_hides_the_language_from_its_discriminator():
    def told(adversary):
        objective = {"adversary": adversary, "cycle": 0.0, "denoising": 0.0}
        module, data = fitted(Liu, 250, objective=objective)
        batch = TextBatch.of(data.validation_pairs())
        rows = list(map(pad, zip(*module.encode(batch), strict=True)))
        there = module.network.translation(*rows[:2], PIVOT)
        back = module.network.translation(*rows[2:], OWN)
        # A code that held nothing would hide the language too.
        muddled = module.network.translation(rows[0].roll(1, 0), rows[1], PIVOT)
        assert there["translation"] < 0.8 * muddled["translation"]
        return (there["language_told"] + back["language_told"]) / 2

    assert 0.3 < told(2.0) < 0.7 and told(0.0) > 0.8


def test_liu_takes_content_from_the_input_and_style_from_the_exemplar(monkeypatch):
    """The made-up language has no word for "please", so only the style can tell of it."""

    def line(rng):
        name = rng.choice(NAMES)
        return [f"{rng.choice(['please bring', 'bring'])} {name} now", f"x{name} hol"]

    monkeypatch.setattr("paralab.baselines.liu.STYLE_WORDS", 4)
    module, _ = fitted(
        Liu, 200, SAMPLE, corpus_of(line), objective={"cycle": 0}, learning_rate=3e-3
    )
    exemplars = ("please", "bring", "tora", "now"), ("bring", "tora", "now")
    prompts = [Prompt(Sentence(f"bring {n} now"), own) for own in exemplars for n in NAMES]
    wanted = [(*own[:-2], name, "now") for own in exemplars for name in NAMES]
    written = greedy(module, prompts)
    assert mean(map(tuple.__eq__, written, wanted)) > 0.7


def test_the_cycle_of_liu_restores_a_sentence_from_the_models_own_translation(monkeypatch):
    made, restored = [], []
    translate, restore = Bilingual.translated, Bilingual.restoration
    monkeypatch.setattr(
        Bilingual,
        "translated",
        lambda *given: made.append((*given, translate(*given))) or made[-1][-1],
    )
    monkeypatch.setattr(
        Bilingual, "restoration", lambda *given: restored.append(given) or restore(*given)
    )
    fitted(Liu, 8, objective={"denoising": 0.0})
    assert {into for *_, into, _ in made} == {OWN, PIVOT}
    for (_, source, _, into, translation), (_, version, target, back) in zip(
        made, restored, strict=True
    ):
        assert version is translation and target.equal(source) and back != into


def test_an_optimizer_of_other_weights_is_refused(tmp_path):
    module, data = fitted(Pointer, 2)
    module.trainer.save_checkpoint(path := tmp_path / "last.ckpt")
    checkpoint = torch.load(path, weights_only=True)
    moments = checkpoint["optimizer_states"][0]["state"]
    moments[0], moments[1] = moments[1], moments[0]
    torch.save(checkpoint, path)
    with pytest.raises(paralab.ParalabError, match="optimizer is of another version of Pointer"):
        trainer(4).fit(module, data, ckpt_path=path)
