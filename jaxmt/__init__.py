"""Train, fuse and combine Chinese-English translators."""
