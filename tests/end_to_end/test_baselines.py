"""Each baseline, trained briefly on the sample, and what makes it that baseline."""

import json
import random
import shutil
from statistics import mean

import pytest
import torch
from transformers import AutoModel, AutoTokenizer

import paralab
from paralab.baselines.editing import Editor
from paralab.cli import main
from paralab.data.sample import build_sample
from paralab.inference.generator import Prompt
from paralab.inference.settings import SearchSettings
from paralab.models.vocabulary import pad
from paralab.ruler.separator import Triples, template
from paralab.text.sentence import Sentence
from paralab.text.words import STOPWORDS, bare, split_words

QUIET = "--wandb.mode disabled --valid_items 20 --report_items 8 --decoding.selection.selector null"
SMALL = "--network.width 64 --network.feedforward 128 --network.encoder_layers 1"
STAGE = f"{SMALL} --stage.validations 1 --stage.batch_size 32 --stage.steps"
FLAGS = {
    "hardmatch": f"{SMALL} --beta.steps 20",
    "transformer": f"{STAGE} 200",
    "dips": f"{STAGE} 200",
    "lbow": f"{STAGE} 300",
    "separator": f"{STAGE} 900 --stage.learning_rate 5e-3 --separator.predictor.steps 100",
    "autoencoder": f"{STAGE} 10",
    "vae": f"{STAGE} 250 --stage.learning_rate 5e-3 --separator.kl_warm_up 10",
    "vqvae": f"{STAGE} 60",
    "cgmh": f"{STAGE} 200 --decoding.steps 30",
    "upsa": f"{STAGE} 200 --decoding.steps 30",
}
VALID = build_sample().valid[:30]
TEXTS = [cluster[0] for cluster in VALID]
GREEDY = SearchSettings("greedy")


@pytest.fixture
def baseline(tmp_path):
    def train(method, flags=""):
        out = tmp_path / f"run-{len(list(tmp_path.iterdir()))}"
        arguments = f"{QUIET} {FLAGS.get(method, '')} {flags}".split()
        assert main(["train", method, "--out", str(out), *arguments]) == 0
        model = paralab.load(out)
        model.run, model.scores = out, json.loads((out / "metrics.json").read_text())["scores"]
        return model

    return train


def content(text):
    return set(bare(split_words(text))) - STOPWORDS


def overlap(first, second):
    return len(content(first) & content(second)) / len(content(first) | content(second))


def vectors(model):
    prompts = (Prompt.plain(Sentence(text)) for text in TEXTS)
    return model.generator.network.bottleneck(pad(list(map(model.generator.source, prompts))))[0]


def greedy(model, prompts, seed=0):
    return [own[0].text if own else "" for own in model.generator.write(prompts, GREEDY, seed)]


def test_copy_is_scored_on_its_inputs_and_offers_no_paraphrase(baseline):
    model = baseline("copy")
    assert model.scores["ibleu"] == model.scores["copy"]["ibleu"] and model.scores["copies"] == 100
    assert model.paraphrase(TEXTS[:2]) == [[], []]


def test_tfidf_gives_a_training_sentence_with_the_rare_words(baseline):
    model, train = baseline("tfidf"), build_sample().train
    sentences = {text for cluster in train for text in cluster}
    found = model.paraphrase([f"Tell me this: {c[0]}" for c in train[:20]], preset="paper")
    for cluster, [best] in zip(train, found, strict=False):
        assert best.text in sentences and content(cluster[0]) <= content(best.text)


def test_nearest_gives_the_other_sentences_by_cosine_and_stands_alone(baseline, selector, tmp_path):
    encoder = shutil.copytree(selector, tmp_path / "encoder")
    run = baseline("nearest", f"--encoder {encoder} --decoding.min_cosine 0").run
    shutil.rmtree(encoder)
    moved = shutil.move(run / "model", tmp_path / "moved")
    network, tokenizer = (
        AutoModel.from_pretrained(selector),
        AutoTokenizer.from_pretrained(selector),
    )

    def cosine(*texts):
        states = [network(**tokenizer(t, return_tensors="pt")).last_hidden_state for t in texts]
        return torch.cosine_similarity(*(own.mean(1) for own in states)).item()

    source, *others = [text for cluster in build_sample().train for text in cluster][:100]
    [found] = paralab.load(moved).paraphrase([source], n=5, preset="paper")
    assert len(found) == 5 and source not in [own.text for own in found]
    expected = [cosine(source, own.text) for own in found]
    assert [own.score for own in found] == pytest.approx(expected, abs=1e-5)
    rest = set(others) - {own.text for own in found}
    assert max(cosine(source, text) for text in rest) <= expected[-1] + 1e-5

    strict = paralab.load(moved, {"min_cosine": (found[1].score + found[2].score) / 2})
    assert strict.paraphrase([source], n=5, preset="paper") == [found[:2]]


def test_nearest_refuses_a_generator_and_too_many_sentences(
    paralab_command, marian, monkeypatch, tmp_path
):
    command = ["train", "nearest", "--encoder", marian.back, "--out", tmp_path / "run"]
    assert "is a generator" in paralab_command(*command).err
    monkeypatch.setattr("paralab.baselines.nearest.MAX_SENTENCES", 10)
    assert "can hold 10." in paralab_command(*command).err
    assert not (tmp_path / "run").exists()


def test_hardmatch_makes_a_placeholder_of_every_shared_word(baseline, paralab_command):
    model = baseline("hardmatch")
    assert len(model.rules.entries) > 10
    for entry in model.rules.entries:
        left, right = ({item for item in side if isinstance(item, str)} for side in entry.rule)
        assert left.isdisjoint(right) and entry.generalisability is None
    assert "->" in paralab_command("rules", model.run).out


def test_only_a_transformer_that_copies_can_write_an_unknown_word(baseline):
    prompts = [Prompt.plain(Sentence("What is the best way to learn zorbing?"))]
    assert "zorbing" in greedy(baseline("transformer"), prompts)[0]
    plain = baseline("transformer", "--copying false")
    [found] = plain.generator.write(prompts, SearchSettings(width=8), 0)
    assert found and all(w in plain.vocabulary for c in found for w in split_words(c.text))


def test_dips_trades_closeness_to_the_source_against_variety(baseline):
    model = baseline("dips")
    assert model.under("paper").decoding.search.strategy == "dips"
    prompts = [Prompt.plain(Sentence(text)) for text in TEXTS]

    def word_pairs(*settings, **more):
        """The distinct ones in a beam, and the share of them that the source has."""
        found = model.generator.write(prompts, SearchSettings(*settings, 4, **more), 0)
        beams = [[split_words(c.text) for c in own] for own in found]
        pairs = [{w[i : i + 2] for w in own for i in range(len(w) - 1)} for own in beams]
        shares = [
            mean(p.source.words[i : i + 2] in own for i in range(len(p.source.words) - 1))
            for p, own in zip(prompts, pairs, strict=True)
        ]
        return mean(map(len, pairs)), mean(shares)

    beam, varied = word_pairs("beam"), word_pairs("dips", fidelity=0)
    faithful = word_pairs("dips", fidelity=1)
    assert varied[0] > max(beam[0], faithful[0]) and faithful[1] > beam[1]


def test_the_latent_bag_holds_the_words_of_paraphrases(baseline):
    model, hits, others = baseline("lbow"), [], []
    bags = []
    for text in TEXTS:
        source = pad([model.generator.source(Prompt.plain(Sentence(text)))])
        tokens = model.generator.network.encode(source).tokens[0, source.shape[1] :]
        bags.append(set(model.vocabulary.decode(tokens.tolist(), ())))
    for cluster, bag, other in zip(VALID, bags, bags[::-1], strict=True):
        wanted = set().union(*map(content, cluster[1:]))
        hits.append(len(bag & wanted))
        others.append(len(other & wanted))
    assert all(len(bag) == 11 and bag.isdisjoint(STOPWORDS) for bag in bags)
    assert sum(hits) > 2 * sum(others)


def test_separator_takes_its_form_from_the_exemplar_and_its_content_from_the_input(baseline):
    model, rng = baseline("separator"), random.Random(0)
    train = [(split_words(text), c) for c in build_sample().train for text in c]
    prompts, exemplars = [], []
    for cluster in VALID:
        for target in cluster[1:]:  # another topic, in a form that suits this one
            form = template(split_words(target))
            if alike := [words for words, _ in train if template(words) == form]:
                exemplars.append(rng.choice(alike))
                prompts.append(Prompt(Sentence(cluster[0]), exemplars[-1]))
    rows = list(zip(prompts, greedy(model, prompts), strict=True))
    as_exemplar = mean(template(split_words(out)) == template(p.draft) for p, out in rows)
    as_input = mean(template(split_words(out)) == template(p.source.words) for p, out in rows)
    assert as_exemplar > 0.5 > 3 * as_input
    from_input = mean(overlap(out, p.source.text) for p, out in rows)
    assert from_input > max(0.3, mean(overlap(out, " ".join(p.draft)) for p, out in rows))

    # With no exemplar, the predicted codes give a form that the input's paraphrases have.
    outputs = greedy(model, [Prompt.plain(Sentence(text)) for text in TEXTS])
    suits = [{template(split_words(text)) for text in cluster[1:]} for cluster in VALID]
    written = [template(split_words(text)) for text in outputs]
    own, others = (mean(map(set.__contains__, s, written)) for s in (suits, suits[::-1]))
    assert own > max(0.3, 2 * others)


def test_the_three_plainer_bottlenecks(baseline):
    prompts = [Prompt.plain(Sentence(text)) for text in TEXTS]
    autoencoder, vae = baseline("autoencoder"), baseline("vae")
    assert greedy(autoencoder, prompts, 1) == greedy(autoencoder, prompts, 2)
    assert greedy(vae, prompts, 1) == greedy(vae, prompts, 1) != greedy(vae, prompts, 2)
    assert greedy(vae, prompts[3:4], 1) == greedy(vae, prompts, 1)[3:4]
    assert len(vectors(autoencoder).unique(dim=0)) > 3
    vqvae = baseline("vqvae")
    quantiser, found = vqvae.generator.network.form, vectors(vqvae)
    codes = quantiser.nearest(found)
    assert found.allclose(quantiser.lookup(codes), atol=1e-5) and len(codes.unique(dim=0)) > 3


def test_separator_serves_as_pg_beta_with_drafts_for_exemplars(tiny, tmp_path, monkeypatch):
    drawn, draw = [], Triples.exemplar
    monkeypatch.setattr(Triples, "exemplar", lambda *given: drawn.append(1) or draw(*given))
    counts = []
    for hinted in (0, 1):
        flags = f"--beta.separator true --separator.predictor.steps 5 --beta.hinted {hinted}"
        assert main(tiny(tmp_path / str(hinted), flags)) == 0
        counts.append(len(drawn) - sum(counts))
    assert counts[1] < counts[0]
    model = paralab.load(tmp_path / "1")
    assert model.rules.entries and model.generator.network.predictor


def test_parabank_never_writes_the_word_that_paranmt_does(baseline):
    paranmt, parabank = baseline("paranmt", "--report_items 1"), baseline("parabank")
    assert parabank.banned("How do I learn the Klingon alphabet?") == "learn"

    def writers_of_the_word(model):
        draws = model.under("paper").draw(TEXTS[:8], 4, 0)
        assert all(draw.references for draw in draws)
        return sum(
            parabank.banned(text).lower() in split_words(output)
            for text, draw in zip(TEXTS, draws, strict=False)
            for output in draw.references  # as the search left them
        )

    assert writers_of_the_word(paranmt) > 10 and writers_of_the_word(parabank) == 0


def walks(model, texts, seed=0):
    editor = Editor(model.models, model.vocabulary)
    return editor.walk(list(map(split_words, texts)), model.kind, model.decoding, seed)


def test_the_objective_of_upsa_rises_and_a_walk_ignores_its_batch(baseline):
    model = baseline("upsa")
    chains = walks(model, TEXTS[:10])
    assert mean(c.merit(c.current) > c.merit(c.visited[0]) for c in chains) >= 0.8
    [alone], [other] = walks(model, TEXTS[3:4]), walks(model, TEXTS[3:4], seed=1)
    assert alone.current.words == chains[3].current.words and other.visited != alone.visited


def test_cgmh_gives_its_first_sentence_that_is_far_enough(baseline):
    model = baseline("cgmh")
    answers = model.paraphrase(TEXTS[:10], preset="paper")
    far = [[v.words for v in c.visited if v.bleu <= 0.55] for c in walks(model, TEXTS[:10])]
    assert any(far)
    for found, own in zip(answers, far, strict=True):
        assert not own or split_words(found[0].text) == own[0]


def test_nearest_holds_all_of_a_plain_text_and_hides_no_address(
    paralab_command, selector, tmp_path
):
    lines = [f"Please write to help@example.com about order {n}." for n in range(20)]
    (tmp_path / "texts.txt").write_text("\n".join(lines))
    flags = f"--encoder {selector} --decoding.min_cosine 0 --wandb.mode disabled".split()
    run, data = tmp_path / "run", tmp_path / "texts.txt"
    assert paralab_command("train", "nearest", "--data", data, "--out", run, *flags).status == 0
    (tmp_path / "in.txt").write_text("Mail help@example.com now.\n")
    files = ["--input", tmp_path / "in.txt", "--out", tmp_path / "out.txt"]
    paralab_command("augment", run, *files, "-n", 20, "--sample", "--preset", "paper")
    assert sorted((tmp_path / "out.txt").read_text().splitlines()[1:]) == sorted(lines)
