"""A formula as an ONNX graph, in standard operators."""
