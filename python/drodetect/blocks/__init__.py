"""GNU Radio blocks, device sources and the two chains."""
