"""Corpora, users' files, prepared datasets, and their DataModules."""

from typing import TYPE_CHECKING

from paralab.exports import on_first_use

if TYPE_CHECKING:
    from paralab.data.text_datamodule import BitextDataModule as BitextDataModule
    from paralab.data.text_datamodule import MSCOCODataModule as MSCOCODataModule
    from paralab.data.text_datamodule import ParaphraseDataModule as ParaphraseDataModule
    from paralab.data.text_datamodule import QuoraDataModule as QuoraDataModule
    from paralab.data.text_datamodule import TextBatch as TextBatch
    from paralab.data.text_datamodule import TwitterDataModule as TwitterDataModule
    from paralab.data.text_datamodule import WikiAnswersDataModule as WikiAnswersDataModule

__getattr__, __all__ = on_first_use(
    __name__,
    {
        "BitextDataModule": "text_datamodule",
        "MSCOCODataModule": "text_datamodule",
        "ParaphraseDataModule": "text_datamodule",
        "QuoraDataModule": "text_datamodule",
        "TwitterDataModule": "text_datamodule",
        "WikiAnswersDataModule": "text_datamodule",
        "TextBatch": "text_datamodule",
    },
)
