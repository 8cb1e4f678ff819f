"""Training the models and reproducing the papers."""
