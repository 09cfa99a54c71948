"""Networks as files that other programs run: ONNX, and Kaggle's ConnectX."""
