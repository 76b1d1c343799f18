# The training sentences that are nearest in meaning. Nothing is trained.
report_items: 1000
