"""Paraphrases added to the files and lists that users train on."""

from typing import TYPE_CHECKING

from paralab.exports import on_first_use

if TYPE_CHECKING:
    from paralab.augment.augmenter import Augmenter as Augmenter

__getattr__, __all__ = on_first_use(__name__, {"Augmenter": "augmenter"})
