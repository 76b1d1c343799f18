"""MSCOCO's captions. Those of one image count as paraphrases; val2017 is the test split."""

from collections import defaultdict
from pathlib import Path

from paralab.data.builder import Builder
from paralab.data.clusters import Joiner
from paralab.data.dataset import Dataset
from paralab.data.files.download import download
from paralab.data.files.file import File, find
from paralab.data.files.formats import json_document
from paralab.data.keys import loose_key
from paralab.errors import ParalabError

URL = "https://s3.amazonaws.com/images.cocodataset.org/annotations/annotations_trainval2017.zip"
SHA256 = "113a836d90195ee1f884e704da6304dfaaecff1f023f49b6ca93c4aaae470268"

_FILES = (r"captions_(train|val)2017\.json", r"captions_(train|val)\d*\.json")


def build_mscoco(
    raw: Path | None = None, seed: int = 0, max_clusters: int | None = None
) -> Dataset:
    files = find(raw or download(URL, SHA256), "COCO's captions_train2017.json", *_FILES)
    builder = Builder("mscoco", seed, max_clusters)
    for file in files:
        is_test = len(files) > 1 and file.name.startswith("captions_val")
        joiner = builder.published_test if is_test else builder.pool
        for captions in builder.reading(file, _images(file, builder), cap=not is_test):
            builder.add(_new(captions, joiner, builder), joiner)
    return builder.build()


def _images(file: File, builder: Builder) -> list[list[str]]:
    """The captions of each image, in the order of the images' ids."""
    images: defaultdict[int, list[str]] = defaultdict(list)
    try:
        for annotation in json_document(file)["annotations"]:
            caption = " ".join((annotation["caption"] or "").split())
            if loose_key(caption):
                images[annotation["image_id"]].append(caption)
            else:
                builder.drop("captions with no words")
        return [images[image] for image in sorted(images)]
    except (LookupError, TypeError, AttributeError) as error:
        raise ParalabError(
            f'{file} has no "annotations" that each hold an "image_id" and a "caption". '
            "Give COCO's captions_train2017.json."
        ) from error


def _new(captions: list[str], joiner: Joiner, builder: Builder) -> list[str]:
    """A stock caption would chain different images into one cluster."""
    new = [caption for caption in captions if caption not in joiner]
    builder.dropped["captions that an earlier image has too"] += len(captions) - len(new)
    return new
