"""Greedy and beam search in CTranslate2, for the runtime of that name."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

import torch

from paralab.errors import ParalabError
from paralab.inference.runtime import cached
from paralab.inference.search import Hypothesis
from paralab.inference.settings import SearchSettings
from paralab.models.lora import merged
from paralab.models.pretrained import Pretrained, quietly


def takes(settings: SearchSettings) -> bool:
    """Whether this search is CTranslate2's."""
    return settings.runtime == "ctranslate2" and settings.strategy in ("greedy", "beam")


class CTranslate2:
    def __init__(
        self,
        source: Pretrained,
        common: Sequence[int] = (),
        kind: str = "int8",
        adapter: Path | None = None,
    ) -> None:
        """With `common`, it writes only those pieces and the ones in a batch's inputs."""
        try:
            import ctranslate2
        except ImportError:
            raise ParalabError("This runtime needs `pip install ctranslate2`.") from None

        self.source, self.adapter, self.common, self.kind = source, adapter, common, kind
        self.tokenizer, self._is_causal = source.tokenizer(), not source.config().is_encoder_decoder
        runner = ctranslate2.Generator if self._is_causal else ctranslate2.Translator
        with self._converted(ctranslate2.__version__) as folder:
            threads = torch.get_num_threads()
            self._runner = runner(str(folder), "cpu", compute_type=kind, intra_threads=threads)

    def search(
        self,
        sources: Sequence[Sequence[int]],
        limits: Sequence[int],
        settings: SearchSettings,
        end: int | None = None,
        shared: int = 0,
    ) -> list[list[Hypothesis]]:
        """As `search.search`, in the model's own pieces. The first `shared` are read only once."""
        width = 1 if settings.strategy == "greedy" else settings.width
        end = self.tokenizer.eos_token_id if end is None else end
        rows = [self.tokenizer.convert_ids_to_tokens(list(pieces)) for pieces in sources]
        options = {
            "max_batch_size": 32,  # it sorts them by length
            "beam_size": width,
            "num_hypotheses": width,
            "length_penalty": settings.length_penalty,
            "end_token": [self.tokenizer.convert_ids_to_tokens(end)],
            "return_scores": True,
            "return_end_token": True,
        }
        if self._is_causal:
            results = self._runner.generate_batch(
                [row[shared:] for row in rows],
                static_prompt=rows[0][:shared],
                max_length=max(limits),
                include_prompt_in_result=False,
                **options,
            )
            written = [result.sequences_ids for result in results]
        else:
            results = self._runner.translate_batch(
                rows,
                max_decoding_length=max(limits),
                use_vmap=bool(self.common),
                disable_unk=not self.common,
                **options,
            )
            written = [map(self.tokenizer.convert_tokens_to_ids, r.hypotheses) for r in results]
        return [
            [
                Hypothesis(pieces[:-1], score * len(pieces) ** settings.length_penalty)
                for pieces, score in zip(beam, result.scores, strict=True)
                if pieces[-1:] == [end] and len(pieces) <= limit
            ]
            for beam, result, limit in zip(written, results, limits, strict=True)
        ]

    def likelihoods(
        self, sources: Sequence[Sequence[int]], targets: Sequence[Sequence[int]]
    ) -> list[float]:
        """The probability per piece of each target, which ends with its end piece."""
        spell = self.tokenizer.convert_ids_to_tokens
        read, written = [spell(list(s)) for s in sources], [spell(list(t[:-1])) for t in targets]
        results = self._runner.score_batch(read, written, max_batch_size=32)  # it adds the end
        return [math.exp(fmean(result.log_probs)) for result in results]

    @contextmanager
    def _converted(self, version: str) -> Iterator[Path]:
        """A public model's copy is kept in the cache. One in a folder may change at any time."""
        if not self.source.revision:
            with TemporaryDirectory() as scratch:
                self._convert(Path(scratch, "model"))
                yield Path(scratch, "model")
            return
        key = list(self.common), self.kind, version
        yield cached("ctranslate2", self.source, self.adapter, key, self._convert)

    def _convert(self, folder: Path) -> None:
        from ctranslate2.converters import TransformersConverter

        converter = TransformersConverter(str(self.source.folder()))
        # Our own loading keeps to the revision, and reads no pickle.
        converter.load_model = lambda *_, **__: merged(self.source, self.adapter)
        converter.load_tokenizer = lambda *_, **__: self.tokenizer
        with TemporaryDirectory() as scratch, quietly():
            try:
                converter.convert(str(folder), self._vocabulary_map(scratch), self.kind)
            except (ValueError, KeyError, AttributeError, NotImplementedError) as error:
                raise ParalabError(
                    f"CTranslate2 cannot run {self.source.location}: {error}. Use "
                    "--decoding.search.runtime torch."
                ) from error

    def _vocabulary_map(self, folder: str) -> str | None:
        """Its first line has what is always allowed, and each other what a piece allows."""
        if not self.common:
            return None
        lines = ["\t" + " ".join(self.tokenizer.convert_ids_to_tokens(list(self.common)))]
        lines += (f"{piece}\t{piece}" for piece in self.tokenizer.get_vocab())
        (path := Path(folder, "vmap.txt")).write_text("\n".join(lines), encoding="utf-8")
        return str(path)
