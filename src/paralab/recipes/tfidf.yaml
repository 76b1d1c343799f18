# tf-idf: the nearest training sentence.
report_items: 1000
