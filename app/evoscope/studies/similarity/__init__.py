"""The study of population similarity by Winkler et al. (2018)."""
