import asyncio
import json
import os
import re
import shutil
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection

import pytest

import nmexp
from nmexp.server.batching import Batcher
from nmexp.server.requests import MAX_BYTES, MAX_SENTENCES
from tests.toy import command_line, fails, lines_of

RUNNERS = "greedy", "beam"


@pytest.fixture(scope="module")
def port(trained):
    command = command_line("serve", trained.run, "--port=0")
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            found = (re.search(r"at http://127\.0\.0\.1:(\d+)/", line) for line in server.stderr)
            yield int(next(filter(None, found))[1])
        finally:
            server.send_signal(signal.SIGINT)
        assert "Traceback" not in server.stderr.read()


@pytest.fixture(scope="module")
def wanted(trained):
    sources = lines_of(trained.folder / "test.en")
    return {"source": sources} | {r: nmexp.load(trained.run, r).translate(sources) for r in RUNNERS}


def ask(port, method, path, body=None, **headers):
    with closing(HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
        connection.request(method, path, body, headers)
        response = connection.getresponse()
        return response.status, response.read().decode()


def test_each_of_many_clients_gets_its_own_translations(port, wanted):
    def client(number):
        rows = [(number * 7 + offset) % 60 for offset in range(number % 4)]
        status, text = ask(
            port, "POST", "/run", json.dumps({"source": [wanted["source"][r] for r in rows]})
        )
        answer = json.loads(text)
        assert status == 200 and answer.pop("duration") > 0
        assert answer == {runner: [wanted[runner][row] for row in rows] for runner in RUNNERS}

    with ThreadPoolExecutor(16) as clients:
        list(clients.map(client, range(400)))


def test_the_page_health_tokens_and_blank_sentences(port, wanted):
    assert [ask(port, "GET", path)[0] for path in ("/", "/page.js", "/page.css")] == [200] * 3
    health = json.loads(ask(port, "GET", "/health")[1])
    assert health == {"status": "ok", "inputs": ["source"], "outputs": list(RUNNERS)}
    body = json.dumps({"source": [wanted["source"][0].split(), ""]})
    assert json.loads(ask(port, "POST", "/run", body)[1])["beam"] == [wanted["beam"][0], ""]


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        ("source=A dog.", 400, "not JSON"),
        (b'{"source": ["\xff"]}', 400, "not JSON"),
        ("[" * 100_000, 400, "not JSON"),
        ('{"source": "A dog."}', 400, 'a list of sentences as "source"'),
        ('["A dog."]', 400, 'a list of sentences as "source"'),
        ('{"source": ["a", 5]}', 400, 'Sentence 2 of "source" must be a string'),
        ('{"source": ["\\ud800"]}', 400, "half of a surrogate pair"),
        (json.dumps({"source": [""] * (MAX_SENTENCES + 1)}), 400, "may have 10,000 sentences"),
        (" " * (MAX_BYTES + 1), 413, "may have 1,000,000 bytes"),
    ],
    ids=range(9),
)
def test_a_bad_request_is_told_the_cause(port, body, status, cause):
    found, text = ask(port, "POST", "/run", body)
    assert found == status and cause in json.loads(text)["error"]


def test_other_routes_names_and_a_taken_port_are_refused(port, trained, capsys):
    assert [ask(port, "GET", path)[0] for path in ("/run", "/experiment.ini")] == [405, 404]
    assert ask(port, "GET", "/health", Host="other.example")[0] == 400
    assert "Change --host or --port" in fails(capsys, "serve", trained.run, f"--port={port}")


def test_waiting_requests_share_a_batch_and_a_bad_one_fails_alone():
    class Shouting:
        series, batches = ["source"], []

        def translate(self, rows):
            self.batches.append(lines := [line for (line,) in rows])
            if "bad" in lines:
                raise nmexp.UserError("bad")
            return list(map(str.upper, lines))

    async def answers(*lines):
        batcher = Batcher({"loud": Shouting()})
        waiting = [asyncio.create_task(batcher.translate({"source": [line]})) for line in lines]
        worker = asyncio.create_task(batcher.work())
        found = await asyncio.gather(*waiting, return_exceptions=True)
        worker.cancel()
        return found

    first, bad, last = asyncio.run(answers("a", "bad", "c"))
    assert (first, str(bad), last) == ({"loud": ["A"]}, "bad", {"loud": ["C"]})
    assert Shouting.batches[0] == ["a", "bad", "c"]


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on PATH")
def test_the_page_shows_the_runners_side_by_side_as_text(port, wanted, trained):
    from playwright.sync_api import sync_playwright

    lines = [wanted["source"][0], "<b>bold</b> &amp;"]
    columns = [nmexp.load(trained.run, runner).translate(lines) for runner in RUNNERS]
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"), args=quiet)
        page = browser.new_page()
        page.goto(f"http://127.0.0.1:{port}/")
        page.get_by_label("source").fill("\n".join(lines) + "\n")
        page.keyboard.press("Control+Enter")
        page.wait_for_selector("td")
        rows = [row.locator("th, td").all_text_contents() for row in page.locator("tr").all()]
        assert rows == [["source", *RUNNERS], *map(list, zip(lines, *columns, strict=True))]
        if path := os.environ.get("NMEXP_SCREENSHOT"):
            page.screenshot(path=path)
        page.get_by_label("source").evaluate(
            "(box, text) => box.value = text", "\n" * MAX_SENTENCES + "a"
        )
        page.get_by_role("button").click()
        page.get_by_text("may have 10,000 sentences").wait_for()
        browser.close()
