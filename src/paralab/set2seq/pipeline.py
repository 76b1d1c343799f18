"""set2seq from a dataset to a run folder. Only set2seq is trained; the translators are frozen."""

import logging
import random
from collections import Counter
from collections.abc import Sequence

from paralab.data.dataset import Dataset
from paralab.data.text_datamodule import PairDataModule
from paralab.errors import ParalabError
from paralab.inference.paraphraser import refuse_by_length
from paralab.model_folder import ModelFolder
from paralab.models.transformer import NetworkSettings
from paralab.models.vocabulary import Pieces, Vocabulary
from paralab.set2seq.hybrid import HybridParaphraser, WordSetDecoder
from paralab.set2seq.module import Reconstructions, with_stand_ins
from paralab.set2seq.roundtrip import MAX_PIECES, RoundTrip
from paralab.set2seq.settings import Decoder, Set2SeqSettings
from paralab.set2seq.wordset import Lexicon, WordSetConstructor
from paralab.text.words import split_words
from paralab.training.distributed import is_main_process
from paralab.training.module import Seq2Seq, collate
from paralab.training.report import first_paraphrases, layout, paraphrase_command, score, start
from paralab.training.run import Run
from paralab.training.trainer import SAMPLES, fit

log = logging.getLogger(__name__)


# Past this share of sentences that it cannot spell, a translator is for another language.
MOST_UNWRITABLE = 0.2


def train(settings: Set2SeqSettings, dataset: Dataset, run: Run) -> str | None:
    """Train, save and score a model. The main process returns the closing report."""
    trip = RoundTrip.find(settings.translator)
    train, valid = (_sentences(dataset, s, settings, trip.pieces) for s in ("train", "valid"))
    # Any fault of theirs shows now, not after training.
    trip.back.translate(trip.pivots(train[:1], trip.languages[0]), trip.languages[0])
    start(f"set2seq, with {len(train):,} sentences,", "set2seq", dataset, run)
    constructor = WordSetConstructor(Lexicon.of(train, settings.wordset), settings.wordset)
    vocabulary = _vocabulary(train, trip.pieces, settings.network)
    set2seq = WordSetDecoder(vocabulary, trip.pieces, settings.network, settings.wordset.positions)
    held_out = Reconstructions(valid[: settings.valid_items], constructor, set2seq)
    data = PairDataModule(
        Reconstructions(with_stand_ins(train, constructor), constructor, set2seq),
        held_out.draw(random.Random(settings.seed)),
        collate,
        settings.stage.batch_size,
        settings.seed,
    )
    with run.clock.timing("set2seq"):
        tables = {"samples": lambda: held_out.samples(SAMPLES)}
        fit("set2seq", Seq2Seq(set2seq.network, settings.stage), data, run, tables=tables)
    if not is_main_process():
        return None
    if run.must_save:
        set2seq.network.cpu()
        HybridParaphraser(
            trip, settings.text, set2seq, constructor, settings.network, decoding=settings.decoding
        ).save(run.model, dataset.label, settings.bundle)
    return report(HybridParaphraser.load(ModelFolder.open(run.model)), dataset, run)


def _sentences(
    dataset: Dataset, split: str, settings: Set2SeqSettings, pieces: Pieces
) -> list[str]:
    """One sentence of each cluster, so that training never meets a pair of paraphrases."""
    texts = [settings.text.apply(cluster[0]) for cluster in dataset.split(split)]
    fitting = [t for t in texts if not refuse_by_length(split_words(t), settings.network.max_words)]
    if not fitting:
        raise ParalabError(
            f"The {split} split of {dataset.label} has no sentence of at most "
            f"{settings.network.max_words} words. Give a sentence a line, or raise "
            "--network.max_words."
        )
    kept = [
        text
        for text, spelled in zip(fitting, pieces.encode(fitting), strict=True)
        if pieces.specials.isdisjoint(spelled) and 0 < len(spelled) <= MAX_PIECES
    ]
    if not kept or (split == "train" and len(kept) < (1 - MOST_UNWRITABLE) * len(fitting)):
        raise ParalabError(
            f"Vocabulary mismatch: the translator cannot spell {len(fitting) - len(kept):,} of the "
            f"{len(fitting):,} {split} sentences. Check that it translates back into their "
            "language, and set --text.lowercase true if it was trained in lower case."
        )
    if split == "train" and len(kept) < len(texts) and is_main_process():
        log.info(
            "Leaving out %d sentences that are too long or cannot be spelled",
            len(texts) - len(kept),
        )
    return kept


def _vocabulary(sentences: Sequence[str], pieces: Pieces, size: NetworkSettings) -> Vocabulary[int]:
    uses = Counter(piece for spelled in pieces.encode(sentences) for piece in sorted(set(spelled)))
    # A small corpus still needs its stop words, which no word set supplies.
    least = min(size.min_clusters, 1 + len(sentences) // 200)
    return Vocabulary([piece for piece, n in uses.most_common(size.vocabulary) if n >= least])


NAMES: dict[Decoder, str] = {
    "hybrid": "hybrid",
    "set2seq": "set2seq alone",
    "roundtrip": "round trip alone",
}


def report(model: HybridParaphraser, dataset: Dataset, run: Run) -> str:
    decoders = list(dict.fromkeys([model.decoding.decoder, *NAMES]))
    scored = score({NAMES[d]: model.with_decoder(d) for d in decoders}, "set2seq", dataset, run)
    metrics = scored.metrics
    if metrics:
        metrics["scores_by_decoder"] = {d: scored.scores[name] for d, name in NAMES.items()}
    run.finish(scored.records, metrics)

    sections = {
        "The first paraphrases": first_paraphrases(scored.answers),
        "Try next": "\n".join(
            paraphrase_command(run.path, scored.answers, *flags)
            for flags in [(), ("--decoding.decoder", decoders[1])]
        ),
    }
    return layout(scored.section | sections)
