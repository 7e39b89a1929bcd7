"""Pretrained models from Hugging Face, by name or from a folder."""
