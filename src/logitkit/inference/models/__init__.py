"""The likelihoods, their fits and their covariances."""
