"""Small parallel corpora, in each of the forms that nmexp reads."""

import json
import random
from xml.sax.saxutils import escape


def invented_pairs(count, seed=0):
    """Each word has one translation, and no sentence comes twice."""
    draws, pairs = random.Random(seed), {}
    words = [a + b + c for a in "bdfgklmn" for b in "aeiou" for c in "prst"]
    while len(pairs) < count:
        sentence = draws.choices(words, k=draws.randint(3, 12))
        pairs[" ".join(sentence)] = " ".join(f"{word[::-1]}ü" for word in sentence)
    return list(pairs.items())


def text(lines):
    return "".join(f"{line}\n" for line in lines)


def tsv(pairs):
    return text(map("\t".join, pairs))


def json_lines(pairs, keys=("en", "de"), within=None):
    records = (dict(zip(keys, pair, strict=True)) for pair in pairs)
    return text(json.dumps({"id": "7", within: each} if within else each) for each in records)


def tmx(pairs, languages=("en", "de")):
    variant = '<tuv xml:lang="{}"><seg>{}</seg></tuv>'.format
    units = ("".join(map(variant, languages, map(escape, pair))) for pair in pairs)
    return text(['<tmx version="1.4"><body>', *(f"<tu>{u}</tu>" for u in units), "</body></tmx>"])


def sgml(documents, kind="refset"):
    """`documents` has the sentences of each document's name."""
    lines = [f'<{kind} setid="test" srclang="any" trglang="de">']
    for name, sentences in documents.items():
        segments = (f'<seg id="{at}">{each}</seg>' for at, each in enumerate(sentences, 1))
        lines += [f'<doc sysid="ref" docid="{name}">', "<p>", *segments, "</p>", "</doc>"]
    return text([*lines, f"</{kind}>"])
