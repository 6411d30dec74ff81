"""Makes a page of a Markdown report, for a browser's screenshot: `python docs/comment.py < report.md > page.html`."""

import sys

from markdown_it import MarkdownIt

STYLE = """
body { margin: 12px; padding: 0 16px 16px; font: 14px/1.5 "Liberation Sans", sans-serif; color: #1f2328;
       border: 1px solid #d1d9e0; border-radius: 6px }
h2 { padding-bottom: 6px; border-bottom: 1px solid #d1d9e0 }
a { color: #0969da; text-decoration: none }
code, pre { font: 12px "Liberation Mono", monospace; background: #f0f1f3; border-radius: 6px }
code { padding: 2px 4px }
pre { padding: 12px }
table { border-collapse: collapse; margin-bottom: 14px }
td, th { padding: 6px 13px; border: 1px solid #d1d9e0 }
"""
page = MarkdownIt("commonmark").enable("table").render(sys.stdin.buffer.read().decode())
sys.stdout.buffer.write(f'<!doctype html><meta charset="utf-8"><style>{STYLE}</style>{page}'.encode())
