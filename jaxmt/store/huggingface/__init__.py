"""Pretrained translators in Hugging Face's layout: Marian, M2M100, NLLB, mBART and BART."""
