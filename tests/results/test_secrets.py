import base64
import html
import json
import random
import shlex
import time
from urllib.parse import quote, quote_plus
from xml.sax.saxutils import escape, quoteattr

import pytest

from orchestrator.support.log import Log
from orchestrator.support.secrets import Secrets
from orchestrator.support.text import one_line, shorten

TOKEN = "FAKEtokAAAABBBBCCCCDDDDEEEEFFFFGGGGHHHH1"
PASSWORD = "pw<it's>\"é\\ &Z"
SPELLINGS = {
    "plain": str,
    "html": html.escape,
    "xml": escape,
    "xml attribute": lambda text: quoteattr(text)[1:-1],
    "apos": lambda text: escape(text, {"'": "&apos;", '"': "&quot;"}),
    "decimal": lambda text: "".join(f"&#{ord(c)};" if c in "<>&'\"" else c for c in text),
    "json": lambda text: json.dumps(text)[1:-1],
    "repr": lambda text: repr(text)[1:-1],
    "bytes": lambda text: repr(text.encode())[2:-1],
    "c": lambda text: text.replace("\\", "\\\\").replace('"', '\\"').replace("é", "\\303\\251"),
    "shlex": lambda text: shlex.quote(text)[1:-1],
    "set -x": lambda text: text.replace("'", "'\\''"),
    "url": quote,
    "form": quote_plus,
    "repr in xml": lambda text: escape(repr(text)[1:-1]),
}


def private_key() -> str:
    return base64.encodebytes(random.Random(1).randbytes(2300)).decode()


@pytest.mark.parametrize("values", [(), ("",), ("true", "12345"), (" " * 20,)])
def test_short_values_are_not_secrets(values: tuple[str, ...]) -> None:
    assert not Secrets(values)
    assert Secrets(values).hide("true 12345") == "true 12345"


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_an_escaped_value_is_hidden(spelling: str) -> None:
    assert Secrets([PASSWORD]).hide(f"({SPELLINGS[spelling](PASSWORD)})") == "(***)"


def test_each_line_of_a_value_is_hidden() -> None:
    secrets = Secrets(["first1\n  the second line\n}"])
    assert secrets.hide("the second line, first1, }") == "***, ***, }"


def test_every_piece_of_twelve_is_hidden_wherever_it_stands() -> None:
    secrets = Secrets([TOKEN])
    for padding in [*range(9), *range(16370, 16390)]:
        for start in range(len(TOKEN) - 11):
            text = "~" * padding + TOKEN[start : start + 12]
            assert secrets.hide(text) == "~" * padding + "***"


def test_a_piece_of_eleven_is_left() -> None:
    assert Secrets([TOKEN]).hide(f"({TOKEN[:11]})") == f"({TOKEN[:11]})"


def test_a_short_piece_before_a_cut_is_hidden() -> None:
    assert Secrets([TOKEN]).hide(one_line("x" * 15 + TOKEN, 20)) == "x" * 15 + "***…"


def test_short_pieces_on_both_sides_of_a_cut_are_hidden() -> None:
    hidden = Secrets([TOKEN]).hide(shorten("x" * 5 + TOKEN + "y" * 24, 40))
    assert hidden == "xxxxx***\n[… 29 characters left out …]\n***" + "y" * 24


def test_no_piece_survives_in_random_text() -> None:
    chance = random.Random(7)
    for _ in range(200):
        values = ["".join(chance.choices("ab√", k=chance.randint(12, 30))) for _ in range(2)]
        parts = [chance.choice(values)[chance.randrange(8) :] for _ in range(4)]
        hidden = Secrets(values).hide(chance.choice(["", "a", "-"]).join(parts))
        for value in values:
            assert not any(value[i : i + 12] in hidden for i in range(len(value) - 11))


def test_names_stay_apart() -> None:
    secrets = Secrets(["secret-a", "secret-b", TOKEN])
    parts = ["secret-a", "secret-b", TOKEN, TOKEN[:20], TOKEN[1:21], "***"]
    assert len({secrets.hide_name(f"t[{part}]") for part in parts}) == len(parts)


def test_a_masked_name_does_not_depend_on_the_value_or_on_other_secrets() -> None:
    assert Secrets(["secret-a"]).hide_name("t[secret-a]") == Secrets([TOKEN, "rotated!"]).hide_name(
        "t[rotated!]"
    )


def test_a_large_log_is_quick() -> None:
    key = private_key()
    log = "[ RUN      ] Gemm/12.Half on device 0, 4096 x 4096\n" * 600_000
    started = time.process_time()
    hidden = Secrets([key]).hide(f"{log}{key}")
    assert time.process_time() - started < 5
    assert hidden.removeprefix(log) == "***\n"


def test_a_log_hides_a_secret_that_colours_have_broken_up(tmp_path):
    with Log(tmp_path / "log", Secrets(["AAAABBBBCCCCDDDD"])) as log:
        log.write("AAAABBBB\x1b[31mCCCCDDDD\x1b[0m\n")
    assert (tmp_path / "log").read_text() == "***\n"
