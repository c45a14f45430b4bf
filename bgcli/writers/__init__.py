"""The outputs of `run`. Each takes what was found in a batch of frames."""
