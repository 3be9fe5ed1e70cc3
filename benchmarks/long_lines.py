"""Time the text layer's parser on lines that repeat one awkward unit.

Usage: python -m benchmarks.long_lines RUN
"""

import sys
import time

import nmexp

REPEATED = [
    *("<", "<a ", '<a "', "<code>", "<!--", "[", "[[]", "](", "{", "{{", "`", "*", "_a", "%"),
    *("a.", "a@", "a-", "1,", "1 ", "/a", "http://(", "&a", ". ", "- ", "A ", "a1", "Ł ", "🇨"),
    *(" \t", "<b></b>", "a/", "{a{", "C:\\a ", "a'", "```"),
    *("\u00ad", "\u0301", " ", "<b>", "<b>a", "a <b>a</b> ", "%s ", "Dr. ", "🙂", "a", "a "),
]


def main() -> None:
    translator = nmexp.load(sys.argv[1])
    print("Seconds for 100,000 and for 1,000,000 characters")
    for unit in REPEATED:
        times = []
        for length in (100_000, 1_000_000):
            started = time.process_time()
            translator.sentences("a " + unit * (length // len(unit) - 2))
            times.append(time.process_time() - started)
        print(f"{unit!a:<16}{times[0]:6.2f}{times[1]:7.2f}", flush=True)


if __name__ == "__main__":
    main()
