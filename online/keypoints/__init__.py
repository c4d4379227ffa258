"""Frame to keypoints, with a SLEAP model that was exported to ONNX."""
