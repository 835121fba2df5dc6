"""The memory bank: events on three levels, a graph of entities, and key frames."""
