"""`armfast_open` on damaged copies of exported files, in a program built with AddressSanitizer and UBSan."""

import os
import random
import struct
from pathlib import Path

import pytest

from armfast.forms.exported import with_header

from fitted import SETTINGS, fitted

HEADER_BYTES = 24
TRIALS = 150 * int(os.environ.get("ARMFAST_FUZZ_FACTOR", "1"))
ODD_INTEGERS = [-1, 0, 1, 2, 3, 4, 5, 64, 65, 257, 2**31 - 2, 2**32, 2**62, -(2**63)]
ODD_REALS = [float("nan"), float("inf"), -0.0, -1.0, 0.5, 1e9, 1e308, -1e308, 5e-324]


@pytest.fixture(scope="module")
def opens(tmp_path_factory, include, compile_c, run):
    """Say which buffers open. A stray access, a leak or undefined behaviour fails the program."""
    program = tmp_path_factory.mktemp("damage") / "exercise"
    sanitizers = ["-g1", "-fsanitize=address,undefined,float-cast-overflow", "-fno-sanitize-recover=all"]
    compile_c(*sanitizers, Path(__file__).with_name("exercise.c"), include / "armfast.c", "-lm", "-o", program)

    def opens(buffers):
        stream = b"".join(struct.pack("=Q", len(buffer)) + buffer for buffer in buffers)
        return [answer == "1" for answer in run(program, input=stream, timeout=300)]

    return opens


def exported(name, folder):
    fitted(name).export(folder / name)
    return (folder / name).read_bytes()


def with_damaged_words(body, rng):
    words = [body[start : start + 8] for start in range(0, len(body), 8)]
    counts = [place for place, word in enumerate(words) if not any(word[2:])]  # sizes and indices look like this
    for _ in range(rng.choice([1, 1, 2, 4])):
        place = rng.choice(counts)
        match rng.randrange(6):
            case 0 | 1:
                words[place] = struct.pack("<q", int.from_bytes(words[place][:2], "little") + rng.choice([-1, 1]))
            case 2:
                words[place] = struct.pack("<q", rng.choice(ODD_INTEGERS))
            case 3 | 4:
                words[rng.randrange(len(words))] = struct.pack("<d", rng.choice(ODD_REALS))
            case 5:
                words[place] = rng.choice([b"", 2 * words[place]])
    return b"".join(words)


def test_any_changed_bit_or_cut_is_refused(opens, tmp_path):
    sound = exported("Linear", tmp_path)
    cut = [sound[:size] for size in range(len(sound))]
    flipped = [sound[:i] + bytes([sound[i] ^ 1 << i % 8]) + sound[i + 1 :] for i in range(len(sound))]
    newer = sound[:8] + struct.pack("<q", 2) + sound[16:]
    assert opens([sound, newer, sound + bytes(8), *cut, *flipped]) == [True] + [False] * (2 + 2 * len(sound))


@pytest.mark.parametrize("name", [name for name in SETTINGS if name not in ("ARM", "ARM-laws", "Select")])
def test_damage_behind_a_repaired_checksum_crashes_nothing(name, opens, tmp_path):
    body, rng = exported(name, tmp_path)[HEADER_BYTES:], random.Random(name)
    cut = [body[: 8 * rng.randrange(len(body) // 8)] for _ in range(TRIALS // 5)]
    answers = opens(map(with_header, [body, *cut, *(with_damaged_words(body, rng) for _ in range(TRIALS))]))
    assert answers[: 1 + len(cut)] == [True] + [False] * len(cut)
    assert 0 < sum(answers[1 + len(cut) :]) < TRIALS
