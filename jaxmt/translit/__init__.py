"""Name transliteration between Chinese and an alphabet (Gao and Duan)."""
