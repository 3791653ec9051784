"""A model outside logitkit: a `Formula`, and its renderings as SQL, as ONNX and as plain Python; and scorecards."""
