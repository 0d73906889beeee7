"""Using a trained network on the user's own panoramas: `Predictor`, its engines, and the files that it gives."""
