"""Train the five-class model, and reproduce Daoutis et al. 2023."""
