# Copy: the input is the output.
report_items: 1000
