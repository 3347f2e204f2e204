"""A listener who knows only an instruction's text and the table. It shares no code with the tasks.

It is generous: whatever a phrase might mean counts as a reading.
"""

import math
import re
from itertools import product

NOUNS = "object|cube|ball|cylinder|slab|square|bowl"
SIDES = {"left": (0, 1), "right": (0, -1), "front": (-1, 0), "behind": (1, 0)}
SIDE = "to the left of|to the right of|in front of|behind"
TAKE = "(?:pick up|lift|take|grab)"
SET = "(?:set it down|put it|leave it|bring it to rest)"
DOUBT = 0.03


def readings(text, objects):
    """Each is a tuple of steps, and each step a dict."""
    branches = re.fullmatch(
        r"(?:if|in case|see whether|provided that) (.+?)(?:, then|: if so,|,) (.+); "
        r"(?:otherwise|if not,|or else|failing that,) (.+)",
        text,
    )
    if branches:
        chosen = {branches[2 if truth else 3] for truth in truths(branches[1], objects)}
        return [reading for branch in chosen for reading in readings(branch, objects)]
    parts = re.split(r"; (?:then|after that,|next,|once that is done,) ", text)
    return list(product(*(steps(re.sub("^(first|to begin,) ", "", p), objects) for p in parts)))


def truths(text, objects):
    if there := re.fullmatch("there is (an?|no) (.+)", text):
        return {bool(things(there[2], objects)) != (there[1] == "no")}
    subject, predicate = re.fullmatch("(the .+?) is (.+)", text).groups()
    return {t for item in things(subject, objects) for t in holds(item, predicate, [], objects)}


def steps(text, objects):
    arm = r"(?:with your|, using the|have the|let your) (left|right) (?:arm|hand),? ?"
    (side,) = re.findall(arm, text)
    for step in deeds(re.sub(arm, "", text).removesuffix(" and hold it up"), objects):
        yield {"arm": side, **step}


def deeds(text, objects):
    def each(*phrases):
        return product(*(things(phrase, objects) for phrase in phrases))

    def step(action, source, target=None, **more):
        return {"action": action, "source": source.id, **more} | (
            {"target": target.id} if target else {}
        )

    if m := re.fullmatch("(?:push|slide|shove|nudge) (.+) towards (.+)", text):
        return [step("push", *pair) for pair in each(*m.groups())]
    if m := re.fullmatch(f"{TAKE} (.+), (.+?) (the .+), and {SET} on (.+) with (.+)", text):
        return [
            step("carry", source, square, yaw=yaw_of(m[5]), **route)
            for source, slab, square in each(m[1], m[3], m[4])
            for route in routes(m[2], source, slab, square, objects)
        ]
    stack = "(?:stack it on|put it on top of|stand it on|pile it onto)"
    if m := re.fullmatch(f"{TAKE} (.+) and {stack} (.+)", text):
        return [step("stack", *pair) for pair in each(*m.groups())]
    if m := re.fullmatch(f"{TAKE} (.+) and {SET} on the table ({SIDE}) (.+)", text):
        return [
            step("unstack", source, under, spot=beside(anchor, m[2]))
            for source, anchor in each(m[1], m[3])
            for under in objects
            if rests_on(source, under)
        ]
    if m := re.fullmatch(f"{TAKE} (.+) and {SET} ({SIDE}) (.+)", text):
        side = m[2].removeprefix("to the ")
        return [step("place_beside", *pair, side=side) for pair in each(m[1], m[3])]
    if m := re.fullmatch(f"{TAKE} (.+) and {SET} in (.+)", text):
        return [step("put_in", *pair) for pair in each(*m.groups())]
    return [step("pick_up", *one) for one in each(re.fullmatch(f"{TAKE} (.+)", text)[1])]


def routes(words, source, slab, square, objects):
    low, high = sorted((source.position[1], square.position[1]))
    on_the_way = [o for o in objects if low + DOUBT < o.position[1] < high - DOUBT]
    assert words in ("carry it over", "travel above", "keep it from passing over", "steer clear of")
    keys = ("avoid", "over") if words.startswith(("keep", "steer")) else ("over", "avoid")
    others = [o for o in on_the_way if o is not slab] if slab in on_the_way else []
    return [dict(zip(keys, (slab.id, other.id), strict=True)) for other in others]


def yaw_of(words):
    """A long side faces across the slab's length, which is along x at a yaw of 0."""
    faces_along_x = "front" in words
    return math.pi / 2 if faces_along_x == ("long" in words) else 0


def axis_of(words):
    return next(axis for side, axis in SIDES.items() if side in words)


def beside(anchor, words):
    return tuple(
        round(a + 0.12 * b, 4) for a, b in zip(anchor.position, axis_of(words), strict=False)
    )


def things(phrase, objects):
    adjectives, noun, rest = re.fullmatch(
        rf"(?:the )?((?:\w+ )*?)({NOUNS})(?: (?:that is )?(.+))?", phrase
    ).groups()
    found = [item for item in objects if noun in ("object", item.category)]
    for words in [*reversed(adjectives.split()), *filter(None, [rest])]:
        found = [item for item in found if True in holds(item, words, found, objects)]
    return found


def holds(item, words, peers, objects):
    """The truth values that a listener might give it."""
    if words.startswith("not "):
        return {not truth for truth in holds(item, words[4:], peers, objects)}
    if m := re.fullmatch(f"(directly )?({SIDE}|in|on|under) (the .+)", words):
        anchors = things(m[3], objects)
        return {t for anchor in anchors for t in related(item, m[2], anchor, in_line=bool(m[1]))}
    if m := re.fullmatch("(?:the )?(leftmost|rightmost|larger|smaller)(?: one)?", words):
        sign = 1 if m[1] in ("leftmost", "larger") else -1
        measure = (lambda o: o.position[1]) if "most" in m[1] else (lambda o: 3 * o.size[0])
        lead = min((sign * (measure(item) - measure(o)) for o in peers if o is not item), default=1)
        return doubted(lead)
    if words == "touching the table":
        return {item.position[2] - item.size[2] / 2 < 0.001}
    assert re.fullmatch(f"red|green|yellow|blue|purple|a ({NOUNS})", words), words
    return {words in (item.color, f"a {item.category}")}


def related(item, words, anchor, *, in_line):
    if words in ("in", "on", "under"):
        return {rests_on(anchor, item) if words == "under" else rests_on(item, anchor)}
    (x, y), dx, dy = axis_of(words), *(item.position[i] - anchor.position[i] for i in (0, 1))
    if in_line and abs(dx * y - dy * x) > 2 * DOUBT:
        return {False}
    return doubted(dx * x + dy * y)


def rests_on(item, other):
    above = item.position[2] > other.position[2]
    return above and math.dist(item.position[:2], other.position[:2]) < other.size[0] / 2


def doubted(lead):
    return {True, False} if abs(lead) < DOUBT else {lead > 0}
