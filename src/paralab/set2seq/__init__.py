"""set2seq with back-translation: paraphrases learned from unpaired sentences."""

from typing import TYPE_CHECKING

from paralab.exports import on_first_use

if TYPE_CHECKING:
    from paralab.set2seq.module import Set2Seq as Set2Seq
    from paralab.set2seq.translator import TranslatorModule as TranslatorModule

__getattr__, __all__ = on_first_use(
    __name__,
    {
        "Set2Seq": "module",
        "TranslatorModule": "translator",
    },
)
