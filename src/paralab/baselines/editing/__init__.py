"""CGMH and UPSA, which edit a sentence a word at a time, and need no pairs."""
