"""The patterns that cut a line into units.

Each takes time linear in the line: its loops are possessive, and either stop at the character
that would begin another match, have a bounded length, or start only at the start of a word.
"""

import regex

from nmexp.scripts import LETTER, UNSPACED
from nmexp.text.numbers import NUMBER, SCALES

BLOCK_TAGS = frozenset(
    "button label legend select textarea "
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
_LABEL = r"[A-Za-z0-9][A-Za-z0-9_\-]*+"
_UNIT_LETTERS = r"(?!(?:st|nd|rd|th|s|er|e|[ap]m|[AP]M)\b)[A-Za-z]{1,3}+\b"
_BESIDE_A_NUMBER = (
    rf"(?:\s?[%‰](?![sdifux]\b|[\d(.]\w)|\s?°[CF]?\b|\s?°|\s{SCALES}|{_UNIT_LETTERS})?"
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
        r"<!--(?:[^<-]|-(?!->)|<(?!!--))*+-->|<[!?][A-Za-z][^<>]*+>|&lt;/?[a-z]{1,10}&gt;"
        r"|<sup>[^<>\s]{1,10}</sup>|\[\^\w{1,20}\]|(?<!\])\[\d{1,3}\](?![(\[])"
        rf"|<(?P<program>script|style){_ATTRIBUTES}>"
        r"(?:[^<]|<(?!/?(?:script|style)\b))*+</(?P=program)>"
    ),
    "address": (
        r"<(?:[a-z]++://|mailto:|[\w.+\-]++@)[^\s<>]++>"
        rf"|(?i:[a-z][a-z0-9+]{{1,10}}://|www\.|mailto:){_PATH}++"
        rf"|{_NO_NAME_BEFORE}(?:"
        rf"[{LETTER}\d][{LETTER}\d_.+'\-]{{0,63}}+@[{LETTER}\d\-]++(?:\.[{LETTER}\d\-]++)++"
        # A host or a file, though not "e.g" or "p.m"
        rf"|(?=[\w\-]{{2}}|\w\.\w\w)(?![\d.]++[a-z]{{1,4}}\b)"
        rf"(?:{_LABEL}[./]){{0,9}}{_LABEL}\.[a-z][a-z0-9]{{0,5}}\b(?:/{_PATH}*+)?"
        rf"|(?:~|\.{{1,2}})?/{_NAME}[A-Za-z0-9_.\-]*+/{_PATH}*+"
        rf"|[A-Z]:\\(?:[^\\\s]{{1,50}}+(?: [^\\\s]{{1,50}}+){{0,2}}\\){{0,20}}+{_PATH}*+"
        rf"|[@#][{LETTER}_][{LETTER}\d_]*+(?!#)"
        r"|[A-Za-z][A-Za-z0-9]*+(?:_++[A-Za-z0-9]++|<sub>\w{1,5}</sub>[A-Za-z0-9]*+)++)"
    ),
    "tag": rf"<(?P<slash>/?)(?P<name>[A-Za-z][\w:.\-]*+|\d++(?=/?>)){_ATTRIBUTES}/?>",
    "cue": r"\{\\[^{}]*+\}|\\[nNrt]",
    "placeholder": (
        r"[$%#]?\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*+\})*+\})*+\}"
        rf"|(?P<fence>[%#$])[A-Za-z_]{_NAME}++(?P=fence)"
        r"|%(?:\d++\$|\(\w++\))?[\-+#0]?\d*+(?:\.\d++)?(?:[lhz]{0,2}[diu]|[sfxXegcrp@])(?:%%)?"
        rf"|%\d\b|\$[A-Za-z_]{_NAME}*+"
    ),
    "escape": r"\\[*_`#\[\]<>|]|%%",
    "entity": r"&(?:[A-Za-z][A-Za-z0-9]{1,30}|#\d{1,7}|#[xX][0-9A-Fa-f]{1,6});",
    "link_start": r"!?\[(?=(?:[^\[\]]|\[[^\[\]]*+\])*+\][(\[])",
    "link_end": r"\]\((?:[^()\]]|\([^()\]]*+\))*+\)|\]\[[^\[\]]*+\]",
    "emphasis": r"\*{1,3}|_{1,3}|~~",
    "emoji": (
        r"\p{Regional_Indicator}{1,2}|[0-9#*]\ufe0f?\u20e3"
        r"|\p{Extended_Pictographic}(?:\u200d\p{Extended_Pictographic}|\p{GCB=Extend})*+"
    ),
    "number": (
        rf"(?:(?<![^\s(\[])[-−+])?(?:[A-Z]{{1,2}}\$|\p{{Sc}})\s?{NUMBER}{_BESIDE_A_NUMBER}"
        rf"|{NUMBER}{_BESIDE_A_NUMBER}(?:\s?\p{{Sc}}(?!\s?\d))?"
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
    r"(?:[^\S\n\t]*+(?:[-*+•◦▪‣·–—]|#{1,6}|>++|\[[ xX]\]|\d{1,3}\)|\(?[a-z]\)|\(\d{1,3}\)"
    r"|[a-z]\.(?= \p{Lu}\p{Ll}*+ ))(?=\s))++"
    r"|[^\S\n\t]*+(?P<ordinal>\d{1,3}\.(?:\d{1,3}\.?)*+(?<=\.))(?= ++(?P<word>\p{L}++))"
    r"| {0,3}(?:```(?![^\n\t]*```)|~~~|\[[^\[\]\n]{1,100}\]: \S++$|[\d:.,]{5,15} --> )[^\n]*+"
)
"""List marks, and the marks of headings and quotations, at the start of a line.

It also takes the whole of a code fence, a link's definition, or the time line of a subtitle.
"""
