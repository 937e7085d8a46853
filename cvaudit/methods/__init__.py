"""The resampling toolbox: leave-one-out, the bootstrap and the comparison of models."""
