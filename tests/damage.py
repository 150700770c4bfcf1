"""Seeded damage to a JSON file."""

import json
import random

ODD = [None, True, "", "text", [], [None], ["text"], {}, {"a": 1}, 0, -1, 1, 0.5, 1e-320, 1e308, 10**400, float("nan")]


def damaged(content, count):
    """Texts of `content` with one key missing, one value replaced, or the end cut off."""
    chance, text = random.Random(0), json.dumps(content)
    for _ in range(count):
        copy = json.loads(text)
        places = {}  # by path, so that a long list counts as one place
        _gather(copy, (), places)
        holder, key = chance.choice(chance.choice(list(places.values())))
        if (roll := chance.random()) < 0.02:
            yield text[: chance.randrange(len(text))]
            continue
        if roll < 0.25:
            del holder[key]
        else:
            holder[key] = chance.choice(ODD)
        yield json.dumps(copy)


def _gather(node, path, places):
    for key in node if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else ():
        below = (*path, key if isinstance(key, str) else 0)
        places.setdefault(below, []).append((node, key))
        _gather(node[key], below, places)
