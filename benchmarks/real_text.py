"""Measure the text layer with a trained Multi30k model.

Usage: python -m benchmarks.real_text SHARED_DATA_DIR RUN [--split val]

The noun dictionary is made from the training pairs, with no person's judgement. An English word and
a capitalised German word form an entry if each is the other's best partner by the Dice coefficient.
"""

import argparse
import re
import time
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from statistics import median

import numpy as np

import nmexp
from benchmarks.stored_output import german_text, lines_of
from nmexp.lm.words import listing_of
from nmexp.metrics.evaluators import BLEU
from nmexp.runtime.translator import Translator

WORD = re.compile(r"\w+(?:-\w+)*")
FEWEST_USES, GLOSSARY_SIZE = 10, 200
SPANS = [
    *("https://example.org/a?b=1", "{name}", "%s", "info@example.com", "Łukasz", "東京"),
    *("$12.50", "`run()`", "🙂", "<br/>"),
]


def noun_dictionary(data: Path) -> dict[str, tuple[str, float, int]]:
    """Return each English noun's translation, their Dice coefficient, and the noun's count."""
    english, german = Counter[str](), Counter[str]()
    together: dict[str, Counter[str]] = defaultdict(Counter)
    for source, target in zip(
        *(lines_of(data, f"multi30k/train.{x}") for x in ("en", "de")), strict=True
    ):
        words = set(WORD.findall(source.lower()))
        nouns = {word for word in WORD.findall(target)[1:] if word[0].isupper()}
        english.update(words)
        german.update(nouns)
        for word in words:
            together[word].update(nouns)
    pairs = sorted(
        (2 * count / (english[word] + german[noun]), word, noun)
        for word, nouns in together.items()
        for noun, count in nouns.items()
    )
    best_noun = {word: (noun, dice) for dice, word, noun in pairs}
    best_word = {noun: word for _, word, noun in pairs}
    return {
        word: (noun, dice, english[word])
        for word, (noun, dice) in best_noun.items()
        if best_word[noun] == word and english[word] >= FEWEST_USES
    }


def bleu(translations: Sequence[str], references: Sequence[str]) -> float:
    return BLEU.score(translations, references).value


def joined(lines: Sequence[str], count: int) -> list[str]:
    return [" ".join(lines[at : at + count]) for at in range(0, len(lines), count)]


def paragraphs(translator: Translator, sources: list[str], references: list[str]) -> None:
    singly = translator.translate(sources)
    for count in (2, 5, 10):
        wanted, together = joined(references, count), translator.translate(joined(sources, count))
        apart = bleu(joined(singly, count), wanted)
        print(f"{count} to a line: BLEU {bleu(together, wanted):.2f}, given singly {apart:.2f}")


def numbers(translator: Translator, label: str) -> None:
    words = {10: "zehn", 11: "elf", 12: "zwölf", 20: "zwanzig", 100: "hundert"}
    values = range(10, 1000)
    lines = translator.translate(
        f"A player with the number {n} is throwing a ball." for n in values
    )
    garbled = sum(
        re.findall(r"\w*\d\w*", line) != [str(n)] and words.get(n, "\0") not in line.lower().split()
        for n, line in zip(values, lines, strict=True)
    )
    print(f"Garbled numbers {label}: {garbled} of {len(values)}")


def nouns_in(line: str, dictionary: dict) -> list[re.Match]:
    return [found for found in WORD.finditer(line) if found[0].lower() in dictionary]


def around_a_noun(sources: list[str], dictionary: dict) -> list[tuple[str, str, str]]:
    """Return each sentence as the text before one of its nouns, that noun, and the rest."""
    cut = []
    for number, line in enumerate(sources):
        if nouns := nouns_in(line, dictionary):
            noun = nouns[number % len(nouns)]
            cut.append((line[: noun.start()], noun[0], line[noun.end() :]))
    return cut


def spans(translator: Translator, cut: list[tuple[str, str, str]]) -> None:
    cases = [(SPANS[at % len(SPANS)], *each) for at, each in enumerate(cut)]
    lines = translator.translate(f"{before}{span}{after}" for span, before, _, after in cases)
    once = sum(line.count(case[0]) == 1 for line, case in zip(lines, cases, strict=True))
    print(f"Protected spans that come out exactly once: {once} of {len(cases)}")


def tags(translator: Translator, cut: list[tuple[str, str, str]], dictionary: dict) -> None:
    """A sentence counts if its translation has the dictionary's noun, even within a compound."""
    lines = translator.translate(f"{before}<b>{noun}</b>{after}" for before, noun, after in cut)
    checked = landed = alone = 0
    for line, (_, noun, _) in zip(lines, cut, strict=True):
        wanted, (inside,) = dictionary[noun.lower()][0].lower(), re.findall("<b>(.*)</b>", line)
        checked += wanted in line.lower()
        landed += wanted in inside.lower()
        alone += wanted in inside.lower() and " " not in inside
    print(
        f"Tags on their noun's translation: {landed / checked:.1%}, and on that word alone "
        f"{alone / checked:.1%}, of the {checked} of {len(cut)} that the dictionary can check"
    )


def glossaries(
    translator: Translator, sources: list[str], references: list[str], dictionary: dict
) -> None:
    plain = bleu(translator.translate(sources), references)
    for label, column in (("most consistently translated", 1), ("most frequent", 2)):
        chosen = sorted(dictionary, key=lambda word: -dictionary[word][column])[:GLOSSARY_SIZE]
        terms = {word: dictionary[word][0] for word in chosen}
        lines = translator.with_glossary(terms).translate(sources)
        wanted = [Counter(terms[n[0].lower()] for n in nouns_in(each, terms)) for each in sources]
        kept = sum(
            min(count, line.lower().count(term.lower()))
            for line, own in zip(lines, wanted, strict=True)
            for term, count in own.items()
        )
        print(
            f"Glossary of the {label} nouns: {kept} of {sum(each.total() for each in wanted)} "
            f"terms appear, BLEU {bleu(lines, references):.2f} against {plain:.2f}"
        )


def words(
    translator: Translator, sources: list[str], references: list[str], dictionary: dict
) -> None:
    right, wrong, links = [], [], []
    for aligned, source, reference in zip(
        translator.align(sources), sources, references, strict=True
    ):
        nouns = {dictionary[n[0].lower()][0]: n[0].lower() for n in nouns_in(source, dictionary)}
        for word in aligned.words:
            (right if word.text in WORD.findall(reference) else wrong).append(word.confidence)
            links += [word.source.lower() == nouns[word.text]] if word.text in nouns else []
    ranked = np.mean(np.subtract.outer(np.float32(right), np.float32(wrong)) > 0)
    print(f"Dictionary nouns linked to their source word: {np.mean(links):.1%} of {len(links)}")
    print(f"A word of the reference is more confident than another word: {ranked:.1%} of pairs")


def cost(
    translator: Translator, raw: Translator, sources: list[str], references: list[str]
) -> None:
    def seconds(each: Translator) -> float:
        started = time.perf_counter()
        each.translate(sources)
        return time.perf_counter() - started

    scores = [bleu(each.translate(sources), references) for each in (translator, raw)]
    ratio = median(seconds(translator) / seconds(raw) for _ in range(11))
    print(
        "BLEU {:.2f} with the layer and {:.2f} without,".format(*scores),
        f"in {ratio:.3f} of the time",
    )


def non_words(data: Path, translator: Translator, sources: list[str]) -> None:
    known, count = set(listing_of(german_text(data)).split()), 0
    for source, line in zip(sources, translator.translate(sources), strict=True):
        count += len(set(listing_of([line]).split()) - known - set(listing_of([source]).split()))
    print(f"Non-words: {count}")


def cuts(data: Path, translator: Translator) -> None:
    """Every cut counts here, although some of these lines do hold several sentences."""
    lines = lines_of(data, "newstest/newstest2013.en")
    count = sum(len(translator.sentences(line)) > 1 for line in lines)
    print(f"Lines of newstest2013 that are cut: {count} of {len(lines)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the folder that holds multi30k/ and newstest/")
    parser.add_argument("run", type=Path)
    parser.add_argument("--split", default="test2016", help="val, for trying changes out")
    options = parser.parse_args()

    data, translator = options.data, nmexp.load(options.run)
    sources, references = (lines_of(data, f"multi30k/{options.split}.{x}") for x in ("en", "de"))
    raw, dictionary = replace(translator, text=None), noun_dictionary(data)
    cost(translator, raw, sources, references)
    non_words(data, translator, sources)
    paragraphs(translator, sources, references)
    cuts(data, translator)
    numbers(raw, "without the layer")
    numbers(translator, "with it")
    spans(translator, cut := around_a_noun(sources, dictionary))
    tags(translator, cut, dictionary)
    glossaries(translator, sources, references, dictionary)
    words(translator, sources, references, dictionary)


if __name__ == "__main__":
    main()
