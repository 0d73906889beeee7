"""Networks and their checkpoints: tensors in, tensors out."""
