"""A made-up English-German corpus that a small model learns in a minute.

It keeps what makes German hard for a model that emits all tokens at once: verbs move, and the
choice among synonyms of different gender changes the article and the adjective before the noun.
"""

import random
import zlib
from collections.abc import Iterator
from itertools import islice

from nmexp.errors import UserError

SPLITS = ("train", "val", "test", "mono")
WORDS_PER_SENTENCE = range(5, 15)

Pair = tuple[str, str]
Lexicon = list[tuple[str, list[str]]]


def _lexicon(table: str) -> Lexicon:
    """Entries are `English = likeliest German | other German`, between semicolons or lines."""
    entries = (entry.split("=") for entry in table.strip().replace(";", "\n").split("\n"))
    return [(en.strip(), [variant.strip() for variant in de.split("|")]) for en, de in entries]


# Nouns: singular and plural, after the gender in German. No German word serves two entries, so
# a German sentence translates only one English sentence.
PEOPLE = _lexicon("""
    man men = m Mann Männer; woman women = f Frau Frauen; child children = n Kind Kinder
    girl girls = n Mädchen Mädchen; guest guests = m Gast Gäste
    teacher teachers = f Lehrerin Lehrerinnen | m Lehrer Lehrer
    doctor doctors = m Arzt Ärzte | f Ärztin Ärztinnen
    cook cooks = m Koch Köche | f Köchin Köchinnen
    friend friends = f Freundin Freundinnen | m Freund Freunde
    singer singers = f Sängerin Sängerinnen | m Sänger Sänger
    driver drivers = m Fahrer Fahrer | f Fahrerin Fahrerinnen
""")
THINGS = _lexicon("""
    book books = n Buch Bücher; table tables = m Tisch Tische; lamp lamps = f Lampe Lampen
    car cars = n Auto Autos | m Wagen Wagen; sofa sofas = n Sofa Sofas | f Couch Couches
    cup cups = f Tasse Tassen | m Becher Becher; boat boats = n Boot Boote | m Kahn Kähne
    jug jugs = m Krug Krüge | f Kanne Kannen; cloth cloths = n Tuch Tücher | m Lappen Lappen
    jacket jackets = f Jacke Jacken | n Sakko Sakkos
    camera cameras = f Kamera Kameras | m Fotoapparat Fotoapparate
    bag bags = m Beutel Beutel | f Tasche Taschen | f Tüte Tüten
    box boxes = m Karton Kartons | f Kiste Kisten | f Schachtel Schachteln
    bowl bowls = m Napf Näpfe | f Schüssel Schüsseln | f Schale Schalen
    rope ropes = f Leine Leinen | n Seil Seile | n Tau Taue
    stick sticks = f Stange Stangen | m Stock Stöcke | m Stab Stäbe
""")
PLACES = _lexicon("""
    house houses = n Haus Häuser; school schools = f Schule Schulen
    church churches = f Kirche Kirchen; station stations = m Bahnhof Bahnhöfe | f Station Stationen
    shop shops = m Laden Läden | n Geschäft Geschäfte; pub pubs = f Kneipe Kneipen | n Lokal Lokale
    shed sheds = m Schuppen Schuppen | f Hütte Hütten; hall halls = f Halle Hallen | m Saal Säle
""")
# Adjectives: the German stem.
TRAITS = _lexicon("""
    young = jung; old = alt; tired = müd; sad = traurig; friendly = freundlich | nett
    clever = klug | schlau; happy = glücklich | fröhlich
""")
LOOKS = _lexicon("""
    old = alt; new = neu; red = rot; green = grün; white = weiß; small = klein; big = groß
    beautiful = schön | hübsch; dirty = schmutzig | dreckig
""")
# Verbs: infinitive, third person singular, past participle.
HANDLING = _lexicon("""
    buy buys bought = kaufen kauft gekauft; sell sells sold = verkaufen verkauft verkauft
    see sees seen = sehen sieht gesehen; find finds found = finden findet gefunden
    hide hides hidden = verstecken versteckt versteckt; draw draws drawn = malen malt gemalt
    use uses used = benutzen benutzt benutzt | verwenden verwendet verwendet
    clean cleans cleaned = reinigen reinigt gereinigt | säubern säubert gesäubert
""")
GIVING = _lexicon("""
    give gives given = geben gibt gegeben; show shows shown = zeigen zeigt gezeigt
    bring brings brought = bringen bringt gebracht
    send sends sent = schicken schickt geschickt | senden sendet gesendet
""")
# Auxiliaries: singular, then plural.
PERFECT = _lexicon("has,have = hat haben")
MODALS = _lexicon("""
    can,can = kann können; must,must = muss müssen; will,will = wird werden
    wants to,want to = will wollen | möchte möchten
""")
PRONOUNS = _lexicon("he = er; she = sie; we = wir; they = sie")
PREPOSITIONS = _lexicon("in = in; behind = hinter; in front of = vor; next to = neben")
ADVERBS = _lexicon("""
    today = heute; now = jetzt | nun; perhaps = vielleicht; unfortunately = leider
    of course = natürlich; apparently = anscheinend | offenbar
""")
OPENINGS = _lexicon("""
    I know that = ich weiß, dass; we hope that = wir hoffen, dass; he asks whether = er fragt, ob
    she thinks that = sie glaubt, dass | sie denkt, dass
""")

# English singular and plural, and the German stem.
DETERMINERS = [("the", "the", "d"), ("a", "", "ein"), ("my", "my", "mein")]
GENDERS = "mfnp"  # p is the plural, which has no gender.
ARTICLES = {"nom": "der die das die", "acc": "den die das die", "dat": "dem der dem den"}
ENDINGS = {"nom": "er e es e", "acc": "en e es e", "dat": "em er em en"}


def sentence_pairs(split: str, count: int) -> Iterator[Pair]:
    """The first `count` English-German pairs of a split, the same on every run.

    No sentence of "val" or "test" occurs in another split, in either language.
    """
    if split not in SPLITS:
        raise UserError(f"There is no split {split!r}. The splits are {', '.join(SPLITS)}.")
    return islice(_Writer(random.Random(split)).pairs(split), count)


def decline(determiner: str, adjective: str, noun: str, case: str, plural: bool) -> str:
    """A German noun phrase from two stems (the adjective may be empty) and a lexicon's noun."""
    gender, singular_form, plural_form = noun.split()
    gender, noun = ("p", plural_form) if plural else (gender, singular_form)
    strong = ENDINGS[case].split()[GENDERS.index(gender)]
    is_plain = not plural and (case == "nom" or (case == "acc" and gender != "m"))
    ending = "e" if is_plain else "en"
    if determiner == "d":
        determiner = ARTICLES[case].split()[GENDERS.index(gender)]
    elif determiner == "ein" and plural:
        determiner, ending = "", strong
    elif is_plain and gender != "f":
        ending = strong  # "ein" and "mein" show no gender here, so the adjective does.
    else:
        determiner += strong
    if plural and case == "dat" and not noun.endswith(("n", "s")):
        noun += "n"
    return _join(determiner, adjective and adjective + ending, noun)


class _Writer:
    def __init__(self, rng: random.Random) -> None:
        self.rng = rng

    def pairs(self, split: str) -> Iterator[Pair]:
        held_out = split if split in ("val", "test") else None
        while True:
            english, german = (f"{text[0].upper()}{text[1:]}." for text in self.sentence())
            owner = {0: "val", 1: "test"}.get(zlib.crc32(english.encode()) % 8)
            if owner == held_out and len(english.split()) in WORDS_PER_SENTENCE:
                yield english, german

    def sentence(self) -> Pair:
        plural = self.chance(0.3)
        subject_en, subject = self.noun_phrase(PEOPLE, TRAITS, "nom", plural)
        if self.chance(0.25):
            subject_en, subject = self.pick(PRONOUNS[2:] if plural else PRONOUNS[:2])
        gives = self.chance(0.25)
        verb_en, finite, nonfinite = self.verb(GIVING if gives else HANDLING, plural)
        objects_en, objects = self.objects(gives)
        clause_en = _join(subject_en, verb_en, objects_en)
        if self.chance(0.25):
            opening_en, opening = self.pick(OPENINGS)
            return _join(opening_en, clause_en), _join(opening, subject, objects, nonfinite, finite)
        if self.chance(0.4):
            adverb_en, adverb = self.pick(ADVERBS)
            return _join(adverb_en, clause_en), _join(adverb, finite, subject, objects, nonfinite)
        return clause_en, _join(subject, finite, objects, nonfinite)

    def verb(self, verbs: Lexicon, plural: bool) -> tuple[str, str, str]:
        """The English verb group, the German finite verb, and the German verb that goes last."""
        english, german = (forms.split() for forms in self.pick(verbs))
        if self.chance(0.4):
            return english[not plural], german[not plural], ""
        auxiliaries, form = (PERFECT, 2) if self.chance(0.5) else (MODALS, 0)
        auxiliary_en, auxiliary = self.pick(auxiliaries)
        group_en = _join(auxiliary_en.split(",")[plural], english[form])
        return group_en, auxiliary.split()[plural], german[form]

    def objects(self, gives: bool) -> Pair:
        thing_en, thing = self.noun_phrase(THINGS, LOOKS, "acc", self.chance(0.25))
        if gives:
            person_en, person = self.noun_phrase(PEOPLE, TRAITS, "dat", self.chance(0.25))
            return _join(thing_en, "to", person_en), _join(person, thing)
        if self.chance(0.6):
            return thing_en, thing
        preposition_en, preposition = self.pick(PREPOSITIONS)
        place_en, place = self.noun_phrase(PLACES, LOOKS, "dat", plural=False)
        where = _join(preposition, place).replace("in dem ", "im ")
        return _join(thing_en, preposition_en, place_en), _join(thing, where)

    def noun_phrase(self, nouns: Lexicon, adjectives: Lexicon, case: str, plural: bool) -> Pair:
        *determiners_en, determiner = self.rng.choices(DETERMINERS, (3, 2, 1))[0]
        adjective_en, adjective = self.pick(adjectives) if self.chance(0.5) else ("", "")
        noun_en, noun = self.pick(nouns)
        determiner_en, rest = determiners_en[plural], _join(adjective_en, noun_en.split()[plural])
        if determiner_en == "a" and rest[0] in "aeiou":
            determiner_en = "an"
        return _join(determiner_en, rest), decline(determiner, adjective, noun, case, plural)

    def pick(self, lexicon: Lexicon) -> Pair:
        """An entry and one of its translations.

        Of three variants, the first is the likeliest noun while the other two make their shared
        gender the likeliest article. Choosing each token on its own then breaks agreement.
        """
        english, variants = self.rng.choice(lexicon)
        return english, self.rng.choices(variants, (3, 2, 2)[: len(variants)])[0]

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability


def _join(*words: str) -> str:
    return " ".join(filter(None, words))
