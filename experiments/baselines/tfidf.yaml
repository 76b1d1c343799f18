# tf-idf: the nearest training sentence.
report_items: 2000
