"""What a translation must keep: spans, numbers, tags, glossary terms and people's names."""
