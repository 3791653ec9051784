"""One search over the penalty's strength, given a way to build folds."""
