"""Section 4 of the set2seq paper: does a translator gain from paraphrased targets?"""
