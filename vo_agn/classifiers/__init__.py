"""The models, the colour cuts, the gates and the verdict."""
