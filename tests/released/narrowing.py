"""Names what a surface has lost since a release. Additions pass."""

from dataclasses import dataclass, field
from math import inf

# Keywords that can only restrict a value. Any change to one counts, short of dropping it.
_RESTRICTIONS = ("format", "pattern", "multipleOf", "uniqueItems", "prefixItems", "allOf", "not")
# Each keyword, the direction in which it tightens, and the keyword for its exclusive form.
_BOUNDS = (
    ("minimum", 1, "exclusiveMinimum"),
    ("maximum", -1, "exclusiveMaximum"),
    *((f"min{what}", 1, None) for what in ("Length", "Items", "Properties")),
    *((f"max{what}", -1, None) for what in ("Length", "Items", "Properties")),
)


def narrowings(released, current):
    schemas = released["schemas"], current["schemas"]
    rules = {
        "accepts": _Rules(*schemas, is_reply=False),
        "returns": _Rules(*schemas, is_reply=True),
    }
    found = []
    for name, old in released["entries"].items():
        new = current["entries"].get(name)
        if new is None:
            found.append(f"{name}: is gone")
            continue
        for aspect, value in old.items():
            if aspect in rules and aspect in new:
                found += rules[aspect].compare(value, new[aspect], f"{name} {aspect}")
            elif new.get(aspect) != value:
                found.append(f"{name}: {aspect} was {value!r}, and is {new.get(aspect)!r}")
    return list(dict.fromkeys(found))


@dataclass
class _Rules:
    old_schemas: dict
    new_schemas: dict
    is_reply: bool
    # What each pair of schemas came to. This also ends the walk of a type that holds itself.
    compared: dict = field(default_factory=dict)

    def compare(self, old, new, where):
        pair = repr((old, new))
        if pair not in self.compared:
            self.compared[pair] = []
            olds, news = _forms(old, self.old_schemas), _forms(new, self.new_schemas)
            self.compared[pair] = (self._reply if self.is_reply else self._request)(olds, news)
        return [where + complaint for complaint in self.compared[pair]]

    def _request(self, olds, news):
        """Whatever was taken must still be taken."""
        found = []
        for old in olds:
            tries = [self._form(old, new) for new in news if _holds(new, old)]
            found += min(tries, key=len, default=[f": lost the type {_type(old)}"])
        return found

    def _reply(self, olds, news):
        """Nothing unforeseen may be sent, and only null may be sent no longer."""
        found = []
        for new in news:
            tries = [self._form(old, new) for old in olds if _holds(old, new)]
            found += min(tries, key=len, default=[f": may now be {_type(new)}"])
        for old in olds:
            if _type(old) != "null":
                tries = [self._form(old, new) for new in news if _holds(old, new)]
                found += min(tries, key=len, default=[f": lost the type {_type(old)}"])
        return list(dict.fromkeys(found))

    def _form(self, old, new):
        found = []
        if "enum" in new:
            lost = [value for value in old.get("enum", []) if value not in new["enum"]]
            found += [f": lost the value {value!r}" for value in lost]
        if not self.is_reply:
            found += [f": {limit}" for limit in _new_limits(old, new)]
        elif "format" in old and old["format"] != new.get("format"):
            found.append(f": is no longer a {old['format']}")
        for keyword, mark in (("items", "[]"), ("additionalProperties", "{}")):
            if keyword in old or (keyword in new and not self.is_reply):
                found += self.compare(old.get(keyword, {}), new.get(keyword, {}), mark)
        return found + self._fields(old, new)

    def _fields(self, old, new):
        found, fields = [], new.get("properties", {})
        for name, schema in old.get("properties", {}).items():
            if name in fields:
                found += self.compare(schema, fields[name], f" > {name}")
            else:
                found.append(f" > {name}: is gone")
        before, now = set(old.get("required", [])), set(new.get("required", []))
        changed = (before - now) & set(fields) if self.is_reply else now - before
        became = "optional" if self.is_reply else "required"
        return found + [f" > {name}: is now {became}" for name in sorted(changed)]


def _forms(schema, schemas):
    """The alternatives that a schema allows, each of one type."""
    if isinstance(schema, bool):
        return [{}] if schema else []
    for keyword in ("$ref", "anyOf", "oneOf"):
        if keyword in schema:
            rest = {key: value for key, value in schema.items() if key != keyword}
            value = schema[keyword]
            choices = [schemas[value.rpartition("/")[2]]] if keyword == "$ref" else value
            return [form | rest for choice in choices for form in _forms(choice, schemas)]
    if isinstance(schema.get("type"), list):
        return [schema | {"type": name} for name in schema["type"]]
    return [schema | {"enum": [schema["const"]]} if "const" in schema else schema]


def _type(form):
    return form.get("type", "anything")


def _holds(wide, narrow):
    names = (_type(wide), _type(narrow))
    return names[0] in ("anything", names[1]) or names == ("number", "integer")


def _new_limits(old, new):
    if "enum" in new and "enum" not in old:
        yield f"takes only {new['enum']}"
    for keyword in _RESTRICTIONS:
        if keyword in new and new[keyword] != old.get(keyword):
            yield f"{keyword} is now {new[keyword]!r}"
    for keyword, sign, exclusive in _BOUNDS:
        before, now = (_tightness(form, keyword, sign, exclusive) for form in (old, new))
        if now > before:
            yield f"{keyword} is tighter, at {now[0] * sign}"


def _tightness(form, keyword, sign, exclusive):
    bounds = [(form[key] * sign, key == exclusive) for key in (keyword, exclusive) if key in form]
    return max(bounds, default=(-inf, False))
