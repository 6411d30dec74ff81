"""A requirements file that uv exported follows uv.lock."""

import pytest


def text(box, name="requirements.txt"):
    return (box.sandbox.root / name).read_bytes().decode()


@pytest.mark.parametrize("flags", [(), ("--no-hashes", "--no-annotate", "--no-dev")])
def test_it_is_what_uv_would_export_after_the_fix(behind, safefix, flags):
    behind.index.publish("new@1.0")
    behind.index.publish("vul@1.1.1", ["new"])
    behind.uv("export", *flags, "-o", "requirements.txt")
    behind.sandbox.write({"notes.txt": "vul==1.0\n"})
    before = text(behind)
    result = safefix("audit", "--yes")
    assert (result.code, result.json["not_audited"]) == (0, []), result
    fixed = text(behind)
    behind.uv("export", *flags, "-o", "requirements.txt")
    assert (text(behind), "new==1.0" in fixed, text(behind, "notes.txt")) == (fixed, True, "vul==1.0\n")
    assert (safefix("undo", "--yes").code, text(behind)) == (0, before)


def test_lines_that_were_added_by_hand_stay_and_the_header_runs_nothing(behind, safefix):
    exported = behind.uv("export", "--no-hashes").stdout.replace("--no-hashes", "--no-hashes --upgrade -o ../out")
    behind.sandbox.write({"requirements.txt": (edited := f"{exported}# mine\nother==1.0").replace("\n", "\r\n")})
    assert safefix("audit", "--yes").code == 0
    assert text(behind) == edited.replace("vul==1.0", "vul==1.1").replace("\n", "\r\n")


def test_one_that_is_behind_the_lockfile_is_named(behind, safefix):
    behind.uv("export", "--no-hashes", "-o", "requirements.txt")
    behind.uv("sync", "--upgrade")
    (note,) = (each for each in safefix("audit").json["notes"] + safefix("audit").json["warnings"] if "vul 1.0" in each)
    behind.uv(*note.split("`")[1].split()[1:])
    assert "vul==1.2" in text(behind)


def test_an_undo_record_that_does_not_know_the_file_still_serves(behind, safefix):
    assert safefix("audit", "--yes").code == 0
    behind.uv("export", "-o", "requirements.txt")
    assert (safefix("undo", "--yes").code, behind.installed()) == (0, {"vul": "1.0"})
