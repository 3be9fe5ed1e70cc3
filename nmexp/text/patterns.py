"""The patterns that cut a line into units.

Each takes time linear in the line: its loops are possessive, and either stop at the character
that would begin another match, have a bounded length, or start only at the start of a word.
"""

import regex

from nmexp.scripts import LETTER, UNSPACED
from nmexp.text.numbers import NUMBER

BLOCK_TAGS = frozenset(
    "address article aside blockquote body br caption dd details div dl dt figcaption figure "
    "footer form h1 h2 h3 h4 h5 h6 head header hr html li main nav ol option p section summary "
    "table tbody td tfoot th thead title tr ul".split()
)
LONGEST_WORD = 100  # A longer run of letters is data, such as a key, and not language.

_ATTRIBUTES = r"""(?:\s(?:"[^"<]*+"|'[^'<]*+'|[^<>])*+)?"""
_ADDRESS = rf"[^\s<>\"„“”«»{UNSPACED}\u3000-\u303f\uff00-\uffef]"
# An address may hold punctuation and whole pairs of brackets, but does not end in punctuation.
_PATH = rf"(?:[.,;:!?'*_]*+(?:[{_ADDRESS}--[.,;:!?'*_()\[\]]]|\([^\s()]*+\)|\[[^\s\[\]]*+\]))"
_NAME = "[A-Za-z0-9_]"
_NO_NAME_BEFORE = rf"(?<![{LETTER}\d_.+\-@/\\])"
_ENDINGS = (
    "com|org|net|edu|gov|info|io|co|de|eu|uk|fr|cz|ro|ru|cn|ch|at|"
    "html?|pdf|txt|png|jpe?g|gif|svg|csv|json|xml|ini|docx?|xlsx?|zip|exe|py|js|md"
)

_KINDS = {
    "newline": r"\r?\n|\t",
    "space": r"[\s--[\n\t]]",
    "code": (
        r"``[^`]++``|`[^`]++`"
        rf"|<(?P<verbatim>code|kbd|samp|var|tt|pre){_ATTRIBUTES}>"
        r"(?:[^<]|<(?!/?(?:code|kbd|samp|var|tt|pre)\b))*+</(?P=verbatim)>"
    ),
    "hidden": (
        r"<!--(?:[^<-]|-(?!->)|<(?!!--))*+-->|<[!?][A-Za-z][^<>]*+>"
        rf"|<(?P<program>script|style){_ATTRIBUTES}>"
        r"(?:[^<]|<(?!/?(?:script|style)\b))*+</(?P=program)>"
    ),
    "address": (
        r"<(?:[a-z]++://|mailto:|[\w.+\-]++@)[^\s<>]++>"
        rf"|(?:[A-Za-z][a-z0-9+]{{1,10}}://|www\.|mailto:){_PATH}++"
        rf"|{_NO_NAME_BEFORE}(?:(?![_.])[{LETTER}\d_.+\-]++@[{LETTER}\d\-]++(?:\.[{LETTER}\d\-]++)++"
        rf"|(?:[A-Za-z0-9][A-Za-z0-9_\-]*+\.){{1,10}}(?:{_ENDINGS})\b(?:/{_PATH}*+)?"
        rf"|(?:~|\.{{1,2}})?/{_NAME}[A-Za-z0-9_.\-]*+/{_PATH}*+|[A-Z]:\\{_PATH}++"
        rf"|[@#][{LETTER}_][{LETTER}\d_]*+"
        r"|[A-Za-z][A-Za-z0-9]*+(?:_++[A-Za-z0-9]++)++)"
    ),
    "tag": rf"<(?P<slash>/?)(?P<name>[A-Za-z][\w:.\-]*+|\d++(?=/?>)){_ATTRIBUTES}/?>",
    "cue": r"\{\\[^{}]*+\}|\\[nNrt]",
    "placeholder": (
        r"\{\{\{?[^{}]*+\}\}\}?|\{%[^{}]*+\}|[$%#]?\{[^{}]*+\}"
        r"|(?<!\d)%(?:\d++\$|\(\w++\))?[\-+#0]?\d*+(?:\.\d++)?(?:l{0,2}[diu]|[sfxXegcr@])"
        rf"|%{_NAME}++%|%\d\b|\$[A-Za-z_]{_NAME}*+"
    ),
    "entity": r"&(?:[A-Za-z][A-Za-z0-9]{1,30}|#\d{1,7}|#[xX][0-9A-Fa-f]{1,6});",
    "link_start": r"!?\[(?=(?:[^\[\]]|\[[^\[\]]*+\])*+\]\()",
    "link_end": r"\]\((?:[^()\]]|\([^()\]]*+\))*+\)",
    "emphasis": r"\*{1,3}|_{1,3}|~~",
    "emoji": (
        r"\p{Regional_Indicator}{1,2}|[0-9#*]\ufe0f?\u20e3"
        r"|\p{Extended_Pictographic}(?:\u200d\p{Extended_Pictographic}|\p{GCB=Extend})*+"
    ),
    "number": (
        rf"(?:(?<![^\s(\[])[-−+])?(?:[A-Z]{{1,2}}\$|\p{{Sc}})\s?{NUMBER}"
        rf"|{NUMBER}(?:\s?\p{{Sc}}(?!\s?\d))?"
    ),
    "word": rf"{LETTER}(?:{LETTER}|[\u200c\u200d])*+|[{UNSPACED}]\p{{M}}*+",
    "other": r"(?s:.)",
}
UNIT = regex.compile(
    # Most units are plain words, which are spared the other patterns.
    rf"(?P<word>{LETTER}++(?=[ ,]|\.?$))|"
    + "|".join(f"(?P<{kind}>{pattern})" for kind, pattern in _KINDS.items()),
    regex.V1,
)

LEAD = regex.compile(
    r"(?:[^\S\n]*+(?:[-*+•◦▪‣·–—]|#{1,6}|>++|\[[ xX]\]|\d{1,3}\)|\(?[a-z]\)|\(\d{1,3}\))(?=\s))++"
    r"|[^\S\n]*+(?P<ordinal>\d{1,3}\.(?:\d{1,3}\.?)*+)(?=[^\S\n]++(?P<word>\p{Lu}\p{L}*+))"
)
"""List marks, and the marks of headings and quotations, at the start of a line."""
