import json

from safefix.ecosystems.node.project.npmrc import Npmrc


def test_settings_are_layered_and_parsed_as_npm_does(sandbox):
    sandbox.write({"package.json": {}})
    sandbox.write(
        {".npmrc": '; a comment\r\ntag = "next"\r\nsave-prefix=~ # why\nomit[]=dev\nomit[]=peer\nengine-strict\n'}
    )
    sandbox.user_npmrc.write_text(
        "tag=user\npreid=${WHO}-${NOBODY?}x\n@own:registry=http://own.invalid/\nmessage='a;b'"
    )
    env = {"WHO": "me", "NPM_CONFIG_SAVE_PREFIX": "^"}
    seen = json.loads(sandbox.npm("config", "list", "--json", env=env).stdout)
    settings = Npmrc.load(sandbox.root, sandbox.env | env)
    keys = ["tag", "save-prefix", "@own:registry", "message", "registry"]
    assert [settings.text(key) for key in keys] == [seen[key] for key in keys]
    assert (settings.values("omit"), settings.is_on("engine-strict")) == (seen["omit"], seen["engine-strict"])
    assert settings.text("preid") == "me-x"


def test_credentials_go_only_to_their_own_host_path_and_scheme(sandbox):
    lines = [
        "//a.invalid/team/:_authToken=team",
        "//a.invalid/:_authToken=host",
        "//b.invalid/:username=u",
        "//b.invalid/:_password=cA==",
    ]
    sandbox.user_npmrc.write_text("\n".join(lines))
    expected = {
        "https://a.invalid/team/x/-/x.tgz": "Bearer team",
        "https://a.invalid:443/teammate": "Bearer host",
        "https://b.invalid/x": "Basic dTpw",
        "https://a.invalid:8443/x": None,
        "https://a.invalid.b.invalid/x": None,
        "https://a.invalid@c.invalid/x": None,
        "http://a.invalid/x": None,
    }
    settings = Npmrc.load(sandbox.root, sandbox.env)
    assert {url: settings.access(url).authorization for url in expected} == expected
    assert "team" not in repr(settings.connection()).replace(str(sandbox.root), "")


def test_a_scope_s_own_token_serves_only_that_scope(sandbox):
    sandbox.user_npmrc.write_text("//a.invalid/:@team:_authToken=team\n//a.invalid/:_authToken=host\n")
    settings = Npmrc.load(sandbox.root, sandbox.env)
    paths = ["@team%2fx", "@team/x/-/x.tgz", "@other%2fx", "x"]
    sent = [settings.access(f"https://a.invalid/{path}").authorization for path in paths]
    assert sent == ["Bearer team", "Bearer team", "Bearer host", "Bearer host"]
