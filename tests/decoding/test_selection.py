from paralab.data.words import split_words
from paralab.decoding.selection import Candidate, select
from paralab.decoding.settings import SelectionSettings

SOURCE = "how do i learn go in oslo ?"


def chosen(*candidates, **settings):
    def rarity(word):
        return 1.0 if word in ("learn", "go", "oslo") else 0.05

    offered = [Candidate(split_words(text), score, rule) for text, score, rule in candidates]
    ranked = select(split_words(SOURCE), offered, rarity, SelectionSettings(**settings))
    return [(" ".join(candidate.words), candidate.rule) for candidate in ranked]


def test_punctuation_alone_makes_neither_a_paraphrase_nor_a_second_one():
    assert chosen(
        ("how do i learn go , in oslo", 0.9, None),
        ("how can i learn go in oslo ?", 0.5, None),
        ("how can i learn go in oslo", 0.4, "rule"),
    ) == [("how can i learn go in oslo ?", "rule")]


def test_losing_rare_words_is_worse_than_losing_common_ones():
    candidates = [("how can i learn ?", 0.9, None), ("learn go in oslo how ?", 0.1, None)]
    assert chosen(*candidates) == [("learn go in oslo how ?", None)]


def test_novelty_can_outweigh_likelihood():
    near, far = "how do i learn go in oslo too", "what is a way to learn go in oslo"
    assert chosen((near, 0.5, None), (far, 0.45, None))[0] == (far, None)
    assert chosen((near, 0.5, None), (far, 0.45, None), novelty=0)[0] == (near, None)


def test_closeness_prefers_the_inputs_word_order():
    kept, moved = "how can i learn go in oslo", "how do i go learn oslo in"
    candidates = (kept, 0.45, None), (moved, 0.5, None)
    assert chosen(*candidates, novelty=0)[0] == (moved, None)
    assert chosen(*candidates, novelty=0, closeness=1)[0] == (kept, None)


def test_with_everything_switched_off_the_likeliest_wins_even_if_a_copy():
    off = {"faithfulness": 0, "novelty": 0, "min_faithfulness": 0, "copies": True}
    assert chosen(("why", 0.2, None), (SOURCE, 0.9, None), **off) == [(SOURCE, None), ("why", None)]
