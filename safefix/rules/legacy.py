"""Decodes text that is not Unicode, in the encoding under which most of its words are known."""

import re

_SAMPLE_LINES = 40


def as_utf8(data: bytes) -> bytes:
    try:
        data.decode()
    except UnicodeDecodeError:
        return data.decode(_likeliest_encoding(data), errors="replace").encode()
    return data


def _likeliest_encoding(data: bytes) -> str:
    from safefix.rules.vocabulary import LANGUAGES, table

    lines = [line[:400] for line in data.split(b"\n") if not line.isascii()]
    sample = b"\n".join(lines[:_SAMPLE_LINES])

    def fit(language: str, encoding: str) -> int:
        text = sample.decode(encoding, errors="replace")
        known = "".join(text[word.start : word.end] for word in table(language).scan(text) if word.tags)
        letters = "".join(re.findall(table(language).letters, known))
        return len(letters.encode(encoding, errors="ignore")) - 2 * text.count("\ufffd")

    candidates = [(language, name) for language in LANGUAGES for name in ("utf-8", *table(language).encodings)]
    return max(candidates, key=lambda candidate: fit(*candidate))[1]
