"""`avtempo check`: what a run will cost and what would stop or spoil it, before anything much is spent."""
