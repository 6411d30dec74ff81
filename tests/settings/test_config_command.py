import argparse
import json

from safefix.cli.main import main
from safefix.cli.policy import add_policy_options, policy_flags


def parse(words, keys=None):
    parser = argparse.ArgumentParser()
    add_policy_options(parser, keys)
    return parser.parse_args(words.split())


def test_flags_reach_the_settings(machine):
    machine.write("safefix.toml", "bump-pins = true")
    assert policy_flags(parse("")) == {}
    settings = machine.load(policy_flags(parse("--no-bump-pins --ignore-scripts --omit dev,peer --omit optional")))
    assert (settings.bump_pins, settings.ignore_scripts, settings.omit) == (False, True, {"dev", "peer", "optional"})
    assert vars(parse("--min-free 5%", ["min-free"])) == {"min_free": "5%"}


def test_text_gives_layers_and_what_was_held_back(machine, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "120")
    machine.write(machine.hermes / "config.yaml", "safefix:\n  max-download: 50MB")
    machine.write(
        "safefix.toml", 'max-download = "1GB"\nosv-url = "https://me:secret@osv.invalid"\nonly = "\\u001b[2Ja"'
    )
    assert main(["config", str(machine.root), "--exclude", "web"]) == 0
    output = capsys.readouterr().out
    lines = [" ".join(line.split()) for line in output.splitlines()]
    assert "strategy auto built-in" in lines
    assert "exclude web flag --exclude" in lines
    assert "max-download 50 MB hermes-root ~/.hermes/config.yaml:2" in lines
    assert "Held back: max-download = 1.0 GB (safefix.toml:1)" in output
    assert "secret" not in output
    assert "\x1b" not in output


def test_json_from_a_folder_inside_the_project(machine, capsys):
    machine.write("package.json", '{"safefix": {"allow-build": true,\n"min-free": "2%"}}')
    machine.write("package-lock.json", '{"lockfileVersion": 3, "packages": {"": {}}}')
    machine.write("src/index.js", "")
    assert main(["config", str(machine.root / "src"), "--format", "json"]) == 0
    settings = {setting["key"]: setting for setting in json.loads(capsys.readouterr().out)["settings"]}
    shown = [settings["min-free"][field] for field in ("value", "layer", "file", "line")]
    assert shown == [[{"bytes": None, "percent": 2}], "project", "package.json", 2]
    assert settings["allow-build"]["value"] is False
    assert settings["allow-build"]["held_back"][0]["why"] == "a project's file cannot set this"


def test_errors_are_json_too(machine, capsys):
    assert main(["config", str(machine.root), "--format", "json", "--min-free", "lots"]) == 2
    assert json.loads(capsys.readouterr().out)["error"].startswith("--min-free: 'lots' is not a size")
    assert main(["config", str(machine.root / "nowhere")]) == 2
