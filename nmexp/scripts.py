"""Facts about writing systems, as parts of patterns for the `regex` library."""

UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\u30fc\p{Thai}\p{Lao}\p{Myanmar}\p{Khmer}\p{Tibetan}"
"""The characters of Chinese, Japanese, Thai and other scripts that put no spaces between words."""

LETTER = rf"[[\p{{L}}\p{{M}}]--[{UNSPACED}]]"
"""A letter of a script that separates its words. The pattern needs the flag `regex.V1`."""
