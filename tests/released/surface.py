"""What programs may rely on, in a form that can be saved, read and compared.

A surface is `{section: {item: traits}}`. An item is a field, a flag or a parameter, and its traits
are short strings, such as `integer`, `required` and `default 100`. In a file:

    [input: GET /experiments]
    ?limit: default 100, integer, maximum 500, minimum 1

Sections with the same items share one list.
"""

import re
from collections import defaultdict

LEGEND = """\
# Written by tests/released/record.py. Leave it as it is: a line here is a promise.
# a.b is a field, a[] an element, a.* any value of a map, a(x) the variant x, and ?a a query.
"""


def dump(surface):
    sharing = defaultdict(list)
    for section, items in surface.items():
        lines = (f"{item}: {', '.join(sorted(traits))}".rstrip() for item, traits in items.items())
        sharing["".join(f"{line}\n" for line in lines)].append(f"[{section}]\n")
    return "\n".join([LEGEND, *("".join(sections) + lines for lines, sections in sharing.items())])


def load(text):
    surface = {}
    for paragraph in text.split("\n\n")[1:]:
        items = {}
        for line in paragraph.splitlines():
            if heading := re.fullmatch(r"\[(\w+: .*)\]", line):
                surface[heading[1]] = items
            else:
                item, _, traits = line.partition(":")
                items[item] = set(filter(None, traits.strip().split(", ")))
    return surface
