"""The way of a request to a live target: its address, keys, cache, pace, retries, price and budget."""
