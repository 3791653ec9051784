"""What is minimised: a loss on the scores, and a penalty on the coefficients."""
