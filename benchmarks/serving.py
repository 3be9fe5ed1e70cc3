"""`nmexp serve` under 16 clients on loopback, beside `nmexp translate` on the same sentences."""

import argparse
import asyncio
import json
import re
import subprocess
import time
from pathlib import Path
from statistics import median

from benchmarks.base_size import command
from benchmarks.stored_output import lines_of

CLIENTS, REQUESTS, ROUNDS, TARGET = 16, 2000, 5, 0.7


async def served(port: int, requests: list[list[str]], output: str) -> list[str]:
    """The clients share the cores with the server, so they do as little as they can."""
    answers: dict[int, list[str]] = {}
    waiting = enumerate(requests)

    async def client() -> None:
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        for number, sentences in waiting:
            body = json.dumps({"source": sentences}).encode()
            head = b"POST /run HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n" % len(
                body
            )
            writer.write(head + body)
            size = re.findall(rb"content-length: (\d+)", await reader.readuntil(b"\r\n\r\n"))[0]
            answers[number] = json.loads(await reader.readexactly(int(size)))[output]
        writer.close()

    await asyncio.gather(*(client() for _ in range(CLIENTS)))
    return [line for number in range(len(requests)) for line in answers[number]]


def piped(translate: subprocess.Popen[str], lines: list[str]) -> list[str]:
    async def both() -> list[str]:
        assert (source := translate.stdin) and (output := translate.stdout)
        writing = asyncio.to_thread(print, *lines, sep="\n", file=source, flush=True)
        reading = asyncio.to_thread(lambda: [output.readline()[:-1] for _ in lines])
        return (await asyncio.gather(writing, reading))[1]

    return asyncio.run(both())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with multi30k/")
    parser.add_argument("model", type=Path, help="a run or an export")
    parser.add_argument("--runner", default="beam", help="it must write a series of its own name")
    parser.add_argument("--sizes", type=int, nargs="+", default=[1, 10], help="of a request")
    options = parser.parse_args()
    text, model = (
        lines_of(options.data, "multi30k/train.en"),
        (options.model, "--runner", options.runner),
    )
    pipe = subprocess.PIPE
    with (
        subprocess.Popen(command("serve", *model, "--port=0"), stderr=pipe, text=True) as server,
        subprocess.Popen(
            command("translate", *model), stdin=pipe, stdout=pipe, text=True
        ) as translate,
    ):
        try:
            assert server.stderr
            port = next(int(p) for line in server.stderr for p in re.findall(r":(\d+)/$", line))
            for size in options.sizes:
                lines = text[: REQUESTS * size]
                requests = [lines[at : at + size] for at in range(0, len(lines), size)]
                rounds = []
                for _ in range(1 + ROUNDS):  # Both processes are warm after the first.
                    started = time.perf_counter()
                    wanted = piped(translate, lines)
                    middle = time.perf_counter()
                    found = asyncio.run(served(port, requests, options.runner))
                    rounds.append((middle - started, time.perf_counter() - middle))
                    differing = sum(a != b for a, b in zip(found, wanted, strict=True))
                by_pipe, by_server = (len(lines) / median(r) for r in zip(*rounds[1:], strict=True))
                ratio = median(own / other for own, other in rounds[1:])
                print(
                    f"{size} in a request: {by_server:,.0f} sentences/s against {by_pipe:,.0f}, or "
                    f"{ratio:.2f}{', missed' * (ratio < TARGET)}; {differing} lines differ."
                )
        finally:
            server.terminate()


if __name__ == "__main__":
    main()
