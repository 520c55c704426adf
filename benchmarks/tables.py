"""Run benchmarks, and write their tables into the manual.

A line `<!-- benchmarks.NAME FLAGS -->` there opens the place for that command's output, and
`<!-- end -->` closes it.
"""

import argparse
import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]
(PAGE,) = ROOT.glob("docs/**/benchmarks.md")
PLACE = re.compile(r"<!-- (benchmarks\.[^>]+?) -->\n.*?<!-- end -->", re.DOTALL)


def with_tables(page, command, tables):
    filled = f"<!-- {command} -->\n\n{tables.strip()}\n\n<!-- end -->"
    return PLACE.sub(lambda place: filled if place[1] == command else place[0], page)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="?", default="", help="run the commands that contain this")
    parser.add_argument("--data", default="DATA", help="the folder of instance CSVs")
    args = parser.parse_args()
    for command in PLACE.findall(PAGE.read_text(encoding="utf-8")):
        if args.only in command:
            print(command, flush=True)
            words = [args.data if word == "DATA" else word for word in command.split()]
            tables = subprocess.check_output([sys.executable, "-m", *words], cwd=ROOT, text=True)
            page = with_tables(PAGE.read_text(encoding="utf-8"), command, tables)
            PAGE.write_text(page, encoding="utf-8")


if __name__ == "__main__":
    main()
