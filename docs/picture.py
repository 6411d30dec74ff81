"""Draws the README's picture from a run's coloured output: `python docs/picture.py TITLE < output > docs/run.svg`."""

import io
import re
import sys

from rich.console import Console
from rich.text import Text

console = Console(record=True, width=80, file=io.StringIO(), color_system="truecolor")
console.print(Text.from_ansi(sys.stdin.read().rstrip()))
# Without the web fonts, so that the picture loads nothing.
print(re.sub(r"@font-face \{.*?\}", "", console.export_svg(title=sys.argv[1], unique_id="run"), flags=re.DOTALL))
