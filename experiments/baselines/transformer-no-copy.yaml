# transformer.yaml without the copy gate, and so with more words of its own.
report_items: 1000
stage:
  steps: 3600
copying: false
network:
  vocabulary: 8000
  min_clusters: 3
