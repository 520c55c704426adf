"""A JSON Schema as a section's items. References are followed, so schemas' names do not matter."""

import json
from collections import defaultdict

TYPES = {
    "null": type(None),
    "boolean": bool,
    "integer": int,
    "number": float,
    "string": str,
    "array": list,
    "object": dict,
}
LOWER_LIMITS = ("minimum", "exclusiveMinimum", "minLength", "minItems", "minProperties")
UPPER_LIMITS = ("maximum", "exclusiveMaximum", "maxLength", "maxItems", "maxProperties")


def type_of(value):
    return next(name for name, kind in TYPES.items() if isinstance(value, kind))


def literal(value):
    """JSON, in which 1.0 and 1 are spelt alike."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return json.dumps(value, separators=(",", ":"), default=str)


class Section:
    """The `items` of the schemas that were added. `document` is where their references lead."""

    def __init__(self, document, is_input):
        self._document, self._is_input = document, is_input
        self.items = defaultdict(set)

    def add(self, item, schema, within=()):
        """`within` holds the schemas that enclose this one, to end a recursion."""
        traits, variants = self.items[item], list(self._variants(schema))
        if self._is_input and (default := self._resolved(schema).get("default")) is not None:
            traits.add(f"default {literal(default)}")
        types = {variant.get("type") for _, variant in variants}
        if types >= TYPES.keys() - {"integer"}:
            traits.add("any")
            return
        for tag, variant in variants:
            traits |= self._traits(variant)
            if variant not in within:
                self._add_parts(item + tag, variant, (*within, variant))

    def _add_parts(self, item, schema, within):
        for name, part in schema.get("properties", {}).items():
            self.add(f"{item}.{name}", part, within)
            if name in schema.get("required", ()):
                self.items[f"{item}.{name}"].add("required" if self._is_input else "always")
        if "items" in schema:
            self.add(f"{item}[]", schema["items"], within)
        if isinstance(values := schema.get("additionalProperties"), dict) and values:
            self.add(f"{item}.*", values, within)

    def _traits(self, schema):
        values = [schema["const"]] if "const" in schema else schema.get("enum", [])
        traits = {f"= {literal(value)}" for value in values} or {schema.get("type", "any")}
        if self._is_input:
            limits = schema.keys() & {*LOWER_LIMITS, *UPPER_LIMITS}
            traits |= {f"{limit} {literal(schema[limit])}" for limit in limits}
            if "properties" in schema and schema.get("additionalProperties") is not False:
                traits.add("allows other fields")
        return traits

    def _variants(self, schema):
        """The members of a union, each with its tag if the union has a discriminator."""
        schema = self._resolved(schema)
        if mapping := schema.get("discriminator", {}).get("mapping"):
            for tag, reference in mapping.items():
                yield f"({tag})", self._resolved({"$ref": reference})
        elif members := schema.get("anyOf") or schema.get("oneOf"):
            for member in members:
                yield from self._variants(member)
        else:
            yield "", schema

    def _resolved(self, schema):
        if "$ref" not in schema:
            return schema
        target = self._document
        for step in schema["$ref"].split("/")[1:]:
            target = target[step]
        return self._resolved(target) | {key: schema[key] for key in schema.keys() - {"$ref"}}
