# Copy: the input is the output.
report_items: 2000
