"""The text layer: lines in, faithful translations out."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain, islice, pairwise
from typing import NamedTuple

import regex

from nmexp.data.processors.tags import tags_among
from nmexp.data.vocabulary import Vocabulary
from nmexp.scripts import UNSPACED
from nmexp.text import words
from nmexp.text.alphabet import Alphabet
from nmexp.text.capitals import Recaser
from nmexp.text.checking import ATTEMPTS, Checker, StandIns, Verdict
from nmexp.text.glossary import Glossary, Term
from nmexp.text.model import Candidate, RawModel
from nmexp.text.numbers import NumberFormat
from nmexp.text.output import TokenPlaces
from nmexp.text.parsing import Parsed, Parser
from nmexp.text.restoring import Draft, Probed
from nmexp.text.sentences import Splitter
from nmexp.text.style import Style
from nmexp.text.units import Mark, Sentence, Slot
from nmexp.text.words import Aligned, Word

HYPOTHESES_CHECKED = 10
PROBES_AT_ONCE = 2000
_UNSPACED = regex.compile(rf"[{UNSPACED}\u3000-\u303f\uff00-\uffef]")


@dataclass(frozen=True)
class TextSettings:
    """All that the layer knows of a model, apart from its vocabularies."""

    languages: Sequence[str] | None = None  # the source's and the target's codes
    style: Style = Style()
    glossary: Glossary = field(default_factory=Glossary)

    def with_glossary(self, glossary: Glossary) -> "TextSettings":
        return replace(self, glossary=self.glossary | glossary)


class Result(NamedTuple):
    """What became of one line."""

    ranked: list[Candidate]  # whose texts are the user's; empty if the network has diverged
    was_cut: bool  # whether a sentence was too long to be read at once


class _Attempt(NamedTuple):
    stand_ins: StandIns
    candidates: list[Candidate]  # from the chosen one on
    verdict: Verdict  # of the chosen one


class TextLayer:
    def __init__(
        self, settings: TextSettings, sources: Sequence[Vocabulary], model: RawModel, longest: int
    ) -> None:
        """`longest` is the number of tokens that the model may read at once."""
        self._settings, self._sources, self._model = settings, sources, model
        self._longest, self._alphabet = longest, Alphabet(sources)
        codes: list[str | None] = [
            regex.split("[-_]", each.lower())[0] for each in settings.languages or ()
        ]
        self._source_language, self._target_language = codes or [None, None]

    @cached_property
    def _parser(self) -> Parser:
        alphabet, language = self._alphabet, self._source_language
        return Parser(
            alphabet,
            Splitter(alphabet, language, self._settings.style, self._longest),
            Recaser(alphabet, language),
            (NumberFormat(self._source_language), NumberFormat(self._target_language)),
            self._settings.glossary,
            reads_language_tags=bool(tags_among(self._sources[0].tokens)),
        )

    @cached_property
    def _checker(self) -> Checker:
        target = Alphabet([self._model.target])
        return Checker(self._alphabet, target, NumberFormat(self._source_language))

    def sentences(self, line: str) -> list[str]:
        parsed = self._parser.parse(line)
        ranges = ((each.units[0].start, each.units[-1].end) for each in parsed.sentences)
        return [line[slice(*parsed.visible.in_line(*each))] for each in ranges]

    def translate(self, lines: Sequence[str], count: int, scored: bool) -> list[Result]:
        """Return up to `count` translations of each line, made of each sentence's best."""
        parser = self._parser
        parsed = [None if parser.is_plain(line) else parser.parse(line) for line in lines]
        plain = [line for line, each in zip(lines, parsed, strict=True) if each is None]
        sentences = [sentence for each in parsed if each for sentence in each.sentences]
        of_plain, drafts = self._drafts(plain, sentences, count, scored)
        ready, remaining = iter(of_plain), iter(drafts)
        return [
            Result(next(ready), False)
            if each is None
            else Result(_ranked(each, list(islice(remaining, len(each.sentences)))), each.was_cut)
            for each in parsed
        ]

    def align(self, lines: Sequence[str], rank: int) -> tuple[list[Result], list[Aligned]]:
        """Return the translations of that rank, with each word's confidence and source."""
        parsed = list(map(self._parser.parse, lines))
        _, ranked = self._drafts(
            [], [s for each in parsed for s in each.sentences], rank, False, with_places=True
        )
        remaining = iter(ranked)
        results, aligned = [], []
        drafts = [each[-1] for each in ranked if each]
        links = dict(zip(drafts, self._links(drafts), strict=True))
        for line, each in zip(lines, parsed, strict=True):
            own = [one[-1:] for one in islice(remaining, len(each.sentences))]
            results.append(Result(_ranked(each, own), each.was_cut))
            if all(own):
                aligned.append(_aligned(line, each, {draft: links[draft] for (draft,) in own}))
        return results, aligned

    def _drafts(
        self,
        plain: Sequence[str],
        sentences: Sequence[Sentence],
        count: int,
        scored: bool,
        *,
        with_places: bool = False,
    ) -> tuple[list[list[Candidate]], list[list[Draft]]]:
        """Return the plain lines' translations, which share the batches, and the sentences'."""
        of_plain, drafts = self._searched(plain, sentences, [()] * len(sentences), count, scored)
        self._finish(list(chain.from_iterable(drafts)), with_places)
        # A term that no word of the model stands for gets a clear place by way of a stand-in.
        lost = [at for at, each in enumerate(drafts) if each and _terms(each[0].unplaced)]
        hidden = [_terms(drafts[at][0].missing) for at in lost]
        _, again = self._searched([], [sentences[at] for at in lost], hidden, count, scored)
        self._finish(list(chain.from_iterable(again)), with_places)
        for at, own in zip(lost, again, strict=True):
            drafts[at] = own if own and not own[0].unplaced else drafts[at]
        return of_plain, drafts

    def _searched(
        self,
        plain: Sequence[str],
        sentences: Sequence[Sentence],
        hidden: Sequence[Collection[Slot]],
        count: int,
        scored: bool,
    ) -> tuple[list[list[Candidate]], list[list[Draft]]]:
        """The `hidden` slots of each sentence get stand-ins from the start."""
        stand_ins = [
            self._checker.stand_ins(s, 0, own) for s, own in zip(sentences, hidden, strict=True)
        ]
        sources = map(Sentence.source, sentences, stand_ins)
        found = self._model.candidates([*plain, *sources], count, scored)
        attempts = [
            self._checked(sentence, own, candidates[:1])._replace(candidates=candidates)
            for sentence, own, candidates in zip(
                sentences, stand_ins, found[len(plain) :], strict=True
            )
        ]
        faulty = [at for at, each in enumerate(attempts) if each.verdict.needs_retry]
        retried = self._retried([(sentences[at], attempts[at]) for at in faulty], count)
        for at, attempt in zip(faulty, retried, strict=True):
            attempts[at] = attempt
        return found[: len(plain)], [
            [
                Draft(
                    sentence, own, each, verdict if not rank else self._verdict(sentence, own, each)
                )
                for rank, each in enumerate(candidates[:count])
            ]
            for sentence, (own, candidates, verdict) in zip(sentences, attempts, strict=True)
        ]

    def _retried(
        self, faulty: Sequence[tuple[Sentence, _Attempt]], count: int
    ) -> Iterator[_Attempt]:
        """Look further down the beam, and let the model read other stand-ins."""
        variants = []
        for sentence, first in faulty:
            # A number has had its first attempt as itself.
            tries, missing = ATTEMPTS if first.stand_ins else 1, first.verdict.missing
            failed = {*missing} - {*_terms(missing)} | {*first.stand_ins}
            others = (self._checker.stand_ins(sentence, at, failed) for at in range(tries))
            variants.append({sentence.source(each): each for each in (first.stand_ins, *others)})
        sources = list(chain.from_iterable(variants))
        found = iter(self._model.candidates(sources, count + HYPOTHESES_CHECKED, True))
        for (sentence, first), own in zip(faulty, variants, strict=True):
            lists = zip(own.values(), list(islice(found, len(own))), strict=True)
            attempts = [self._checked(sentence, *each) for each in lists if each[1]]
            # Among equals, the model's score decides, but the source as it was given comes first.
            yield min(
                attempts,
                key=lambda each, given=first.stand_ins: (  # type: ignore[misc]
                    each.verdict.faults,
                    len(each.stand_ins) > len(given),
                    -each.candidates[0].score,
                ),
                default=first,
            )

    def _checked(
        self, sentence: Sentence, stand_ins: StandIns, candidates: Sequence[Candidate]
    ) -> _Attempt:
        """Choose the first of the candidates that has the fewest faults."""
        best = _Attempt(stand_ins, [], Verdict())
        for at, candidate in enumerate(candidates[:HYPOTHESES_CHECKED]):
            verdict = self._verdict(sentence, stand_ins, candidate)
            if at == 0 or verdict.faults < best.verdict.faults:
                best = _Attempt(stand_ins, list(candidates[at:]), verdict)
            if not verdict.faults:
                break
        return best

    def _verdict(self, sentence: Sentence, stand_ins: StandIns, candidate: Candidate) -> Verdict:
        if not sentence.slots:
            return Verdict()
        verdict = self._checker.verdict(sentence, stand_ins, candidate.text)
        verdict.never_ends = bool(stand_ins and candidate.cut_by)
        return verdict

    def _finish(self, drafts: Sequence[Draft], with_places: bool) -> None:
        probes = [draft.probes() for draft in drafts]
        sources = (
            [draft.source, *chain(*runs.values())] if runs else []
            for draft, runs in zip(drafts, probes, strict=True)
        )
        for draft, runs, own in zip(drafts, probes, self._scores(drafts, sources), strict=True):
            ends = self._model.target.ends(draft.candidate.tokens) if runs or with_places else []
            scores = {
                run: Probed(own[0], *own[2 * at + 1 : 2 * at + 3]) for at, run in enumerate(runs)
            }
            draft.finish(TokenPlaces(ends), scores)

    def _links(self, drafts: Sequence[Draft]) -> Iterator[list[words.Link]]:
        for draft, scores in zip(
            drafts, self._scores(drafts, map(words.probes, drafts)), strict=True
        ):
            yield list(words.links(draft, scores))

    def _scores(self, drafts: Sequence[Draft], probes: Iterator[list[str]]) -> Iterator[list]:
        """Score each draft's tokens under each of its probes, a bounded number at a time."""
        waiting: list[tuple[Draft, list[str]]] = []
        size = 0
        for at, (draft, sources) in enumerate(zip(drafts, probes, strict=True), 1):
            waiting.append((draft, sources))
            if (size := size + len(sources)) >= PROBES_AT_ONCE or at == len(drafts):
                texts = [text for _, own in waiting for text in own]
                tokens = [each.candidate.tokens for each, own in waiting for _ in own]
                scores = iter(self._model.token_scores(texts, tokens) if texts else ())
                yield from (list(islice(scores, len(own))) for _, own in waiting)
                waiting, size = [], 0


def _terms(slots: Sequence[Slot]) -> list[Slot]:
    return [slot for slot in slots if isinstance(slot, Term)]


def _ranked(parsed: Parsed, drafts: Sequence[Sequence[Draft]]) -> list[Candidate]:
    """A line's i-th translation is made of each sentence's i-th, or of its last."""
    if not all(drafts):
        return []
    ranked: dict[str, Candidate] = {}  # Mending two hypotheses may make them equal.
    for rank in range(max(map(len, drafts), default=1)):
        chosen = [each[min(rank, len(each) - 1)] for each in drafts]
        text = "".join(_texts(parsed, chosen))
        ranked.setdefault(text, Candidate.joined(text, [draft.candidate for draft in chosen]))
    return list(ranked.values())


def _texts(parsed: Parsed, drafts: Sequence[Draft]) -> list[str]:
    """Return the text of each part. Spaces between sentences follow the target's script."""
    remaining = iter(drafts)
    texts = [part if isinstance(part, str) else next(remaining).text for part in parsed.parts]
    places = [at for at, part in enumerate(parsed.parts) if isinstance(part, Sentence)]
    for left, right in pairwise(places):
        last = parsed.parts[left].units[-1]  # type: ignore[union-attr]
        if texts[left + 1] == " " or not (
            texts[left + 1] or (isinstance(last, Mark) and last.name)
        ):
            is_joined = not (texts[left] and texts[right]) or _UNSPACED.match(texts[left][-1])
            texts[left + 1] = "" if is_joined else " "
    return texts


def _aligned(line: str, parsed: Parsed, links: dict[Draft, list[words.Link]]) -> Aligned:
    texts, remaining = _texts(parsed, list(links)), iter(links.values())
    text, found, offset = "".join(texts), [], 0
    for part, own in zip(parsed.parts, texts, strict=True):
        for start, end, confidence, unit in next(remaining) if isinstance(part, Sentence) else ():
            start, end = start + offset, end + offset
            first, last = parsed.visible.in_line(unit.start, unit.end)
            found.append(
                Word(text[start:end], start, end, confidence, line[first:last], first, last)
            )
        offset += len(own)
    return Aligned(text, found)
