"""Small changes to the text of a function, most of which are wrong."""

import re

_VALUE = r"%[\w.]+"
_EFFECT = re.compile(r"  (?:%[\w.]+ = )?(?:tail )?(?:store|call|load) ")
_PREDICATES = ["eq", "ne", "ult", "ule", "ugt", "slt", "sle", "sgt"]
_OPCODES = {"add": "sub", "and": "or", "lshr": "ashr", "zext": "sext", "sext": "zext", "xor": "or"}

REWRITES = {
    "operand": [
        (r"(?<=[,\[] )-?\d+\b|(?<=i\d\d )\d+\b|(?<=i8 )\d+\b", lambda m, _: str(int(m[0]) + 1)),
        (rf"(?<=\d )({_VALUE}), ({_VALUE})", lambda m, _: f"{m[2]}, {m[1]}"),
        (rf"(?<=ptr ){_VALUE}|(?<=\d ){_VALUE}", lambda m, r: r.choice(["undef", "poison", "%0"])),
        (r"(?<=icmp )\w\w\w?(?= )", lambda _, random: random.choice(_PREDICATES)),
        (rf"(?<== )(?:{'|'.join(_OPCODES)})(?= i)", lambda m, _: _OPCODES[m[0]]),
    ],
    "flag": [
        (r"= (?:add|sub|mul|shl|trunc) ", lambda m, r: m[0] + r.choice(["nsw ", "nuw "])),
        (r"= (?:[al]shr|[su]div) ", lambda m, _: m[0] + "exact "),
        (r"= getelementptr ", lambda m, r: m[0] + r.choice(["inbounds ", "nuw "])),
        (r"= zext ", lambda m, _: m[0] + "nneg "),
        (r"= or ", lambda m, _: m[0] + "disjoint "),
        (r"= icmp ", lambda m, _: m[0] + "samesign "),
        (r"= f(?:add|mul|sub|cmp) ", lambda m, r: m[0] + r.choice(["nnan ", "nsz "])),
    ],
    "attribute": [
        (r"(?<=\()ptr ", lambda m, r: m[0] + r.choice(["nonnull ", "noundef ", "align 64 "])),
        (r"(?<=\()ptr ", lambda m, r: m[0] + r.choice(["dereferenceable(99) ", "readonly "])),
        (r"(?<=\()i\d+ ", lambda m, _: m[0] + "noundef "),
        (r"(?<=, align )\d+", lambda m, _: str(4 * int(m[0]))),
        (r"(?<=  )call ", lambda m, _: "tail call "),
    ],
    "metadata": [
        (r"= load ptr.*", lambda m, _: m[0] + ", !nonnull !{}"),
        (r"= load (i\d\d|i8).*", lambda m, _: m[0] + f", !range !{{{m[1]} 0, {m[1]} 9}}"),
        (r"= load .*", lambda m, r: m[0] + r.choice([", !noundef !{}", ", !invariant.load !{}"])),
    ],
    "edge": [
        (rf"(label {_VALUE}), (label {_VALUE})", lambda m, _: f"{m[2]}, {m[1]}"),
        (rf"(?<=br i1 ){_VALUE}", lambda _, random: random.choice(["true", "false"])),
        (r"\[ ([^,]+), ([^,]+) \], \[ ([^,]+),", lambda m, _: f"[ {m[3]}, {m[2]} ], [ {m[1]},"),
    ],
}
KINDS = [*REWRITES, "order"]


def mutated(definition, kind, random):
    """The definition with one change of a kind, or None. It may not be valid IR."""
    header, *lines = definition.split("\n")
    if kind == "order":
        changed = _reordered(lines, random)
        return changed and "\n".join([header, *changed])
    body = "\n".join(lines)
    places = [(m, new) for pattern, new in REWRITES[kind] for m in re.finditer(pattern, body)]
    if not places:
        return None
    match, new = random.choice(places)
    return f"{header}\n{body[: match.start()]}{new(match, random)}{body[match.end() :]}"


def _reordered(lines, random):
    """Drops an effect, repeats it, or moves it up past another or past a label."""
    effects = [place for place, line in enumerate(lines) if _EFFECT.match(line)]
    if not effects:
        return None
    place, lines = random.choice(effects), list(lines)
    line = lines.pop(place)
    earlier = [each for each in effects if each < place][-2:]
    for other in random.choice([[], [place, place], *([each] for each in earlier)]):
        lines.insert(other, line)
    return lines
