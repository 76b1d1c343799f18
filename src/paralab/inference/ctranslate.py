"""Greedy and beam search in CTranslate2, an optional runtime for CPUs, with 8-bit weights."""

from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch

from paralab.errors import ParalabError
from paralab.inference.search import Hypothesis
from paralab.inference.settings import SearchSettings
from paralab.models.pretrained import Pretrained, quietly


class CTranslate2:
    def __init__(self, source: Pretrained, common: Sequence[int] = (), kind: str = "int8") -> None:
        """With `common`, it writes only those pieces and the ones in a batch's inputs."""
        try:
            import ctranslate2
        except ImportError:
            raise ParalabError(
                "This runtime is not installed. Run `pip install ctranslate2`."
            ) from None
        self.tokenizer, self._restricted = source.tokenizer(), bool(common)
        converter = ctranslate2.converters.TransformersConverter(str(source.folder()))
        # Our own loading keeps to the revision, and reads no pickle.
        converter.load_model = lambda *_, **__: source.model()
        converter.load_tokenizer = lambda *_, **__: self.tokenizer
        with TemporaryDirectory() as scratch, quietly():
            try:
                folder = converter.convert(
                    f"{scratch}/model", self._vocabulary_map(common, scratch)
                )
            except (ValueError, KeyError, NotImplementedError) as error:
                raise ParalabError(f"CTranslate2 cannot run {source.location}: {error}") from error
            self._translator = ctranslate2.Translator(
                folder, "cpu", compute_type=kind, intra_threads=torch.get_num_threads()
            )

    def search(
        self, sources: Sequence[Sequence[int]], limits: Sequence[int], settings: SearchSettings
    ) -> list[list[Hypothesis]]:
        """As `search.search`, in the model's own pieces."""
        width = 1 if settings.strategy == "greedy" else settings.width
        results = self._translator.translate_batch(
            [self.tokenizer.convert_ids_to_tokens(list(pieces)) for pieces in sources],
            max_batch_size=32,  # it sorts them by length
            beam_size=width,
            num_hypotheses=width,
            length_penalty=settings.length_penalty,
            max_decoding_length=max(limits),
            use_vmap=self._restricted,
            disable_unk=not self._restricted,
            return_scores=True,
            return_end_token=True,
        )
        return [
            self._ended(result, limit, settings.length_penalty)
            for result, limit in zip(results, limits, strict=True)
        ]

    def _ended(self, result: Any, limit: int, penalty: float) -> list[Hypothesis]:
        return [
            Hypothesis(
                self.tokenizer.convert_tokens_to_ids(pieces[:-1]), score * len(pieces) ** penalty
            )
            for pieces, score in zip(result.hypotheses, result.scores, strict=True)
            if pieces[-1:] == [self.tokenizer.eos_token] and len(pieces) <= limit
        ]

    def _vocabulary_map(self, common: Sequence[int], folder: str) -> str | None:
        """Its first line has what is always allowed, and each other what a piece allows."""
        if not common:
            return None
        lines = ["\t" + " ".join(self.tokenizer.convert_ids_to_tokens(list(common)))]
        lines += (f"{piece}\t{piece}" for piece in self.tokenizer.get_vocab())
        (path := Path(folder, "vmap.txt")).write_text("\n".join(lines), encoding="utf-8")
        return str(path)
