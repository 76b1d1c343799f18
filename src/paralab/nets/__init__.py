"""Networks, vocabularies, pretrained models and devices."""
