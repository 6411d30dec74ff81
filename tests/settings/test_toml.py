from safefix.system.formats.toml_file import parse_toml, value_lines

DOCUMENT = '''\
note = """
[fake]
a = "quoted"""""
'odd ]= key'."x.y" = \'\'\'
\'\'\'
when = 1979-05-27 07:32:00 # a comment, with ] and "
list = [ # here too
  "#", [1.5,
  { deep.er = "\\"" },
]]
[[a.b]]
[[ a . b ]]
[a.b.c]
d = {}
'''


def test_every_value_is_found_on_its_line():
    assert parse_toml(DOCUMENT.encode(), "x.toml")["a"] == {"b": [{}, {"c": {"d": {}}}]}
    assert value_lines(DOCUMENT) == {
        ("note",): 1,
        **dict.fromkeys([("odd ]= key",), ("odd ]= key", "x.y")], 4),
        ("when",): 6,
        ("list",): 7,
        **dict.fromkeys([("list", 0), ("list", 1), ("list", 1, 0)], 8),
        **dict.fromkeys([("list", 1, 1), ("list", 1, 1, "deep"), ("list", 1, 1, "deep", "er")], 9),
        **dict.fromkeys([("a",), ("a", "b"), ("a", "b", 0)], 11),
        ("a", "b", 1): 12,
        ("a", "b", 1, "c"): 13,
        ("a", "b", 1, "c", "d"): 14,
    }
