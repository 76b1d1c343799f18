# The sample takes the settings' own defaults, but for this. Its generator has met only templates,
# and writes few wrong candidates, so the usual bar would mostly refuse sound ones.
decoding:
  selection:
    min_score: 0.75
