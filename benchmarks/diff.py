"""How short the structural diff's edit lists are beside APTED's distance, and how it scales.

Run `python benchmarks/diff.py`. Times are CPU seconds.
"""

import random
import statistics
import time

from apted import APTED
from apted.helpers import Tree as AptedTree

from sexp_rgp.syntax.printer import write
from sexp_rgp.syntax.reader import read
from sexp_rgp.trees.diff.structure import Structure

MOVES = ["mve", "mvw", "mvn", "mvs", "pickmove"]


def random_test(rng, nodes):
    if nodes < 11:
        return ["in-region", *(rng.randrange(10) for _ in range(4))]
    share = rng.randrange(nodes)
    return [rng.choice(["and", "or"]), random_test(rng, share), random_test(rng, nodes - share)]


def random_tree(rng, nodes):
    """A maze controller of about this many nodes, as nested Python lists."""
    if nodes < 8:
        return [rng.choice(MOVES)]
    test = min(nodes // 3, rng.randrange(20))
    rest = nodes - max(test, 5) - 1
    share = round(rest * rng.uniform(0.1, 0.9))
    return ["if", random_test(rng, test), random_tree(rng, share), random_tree(rng, rest - share)]


def spell(tree):
    return f"({' '.join(map(spell, tree))})" if isinstance(tree, list) else str(tree)


def places(tree):
    """Each (list, index) that holds an argument."""
    for index, child in enumerate(tree[1:], 1):
        yield tree, index
        if isinstance(child, list):
            yield from places(child)


def mutated(rng, tree, count):
    """A copy after some leaves change, and some subtrees are wrapped, unwrapped or replaced."""
    tree = copied(tree)
    for _ in range(count):
        parent, index = rng.choice(list(places(tree)) or [([None, 0], 1)])
        old = parent[index]
        if not isinstance(old, list):
            parent[index] = (old + rng.randrange(1, 10)) % 10
        elif (luck := rng.random()) < 0.4:
            parent[index] = ["if", random_test(rng, 5), *rng.sample([old, random_tree(rng, 9)], 2)]
        elif luck < 0.7 and len(old) > 1:
            parent[index] = rng.choice(old[1:])
        else:
            parent[index] = random_tree(rng, rng.randrange(16))
    return tree


def copied(tree):
    return [copied(part) for part in tree] if isinstance(tree, list) else tree


def for_apted(tree):
    if isinstance(tree, list):
        return AptedTree(tree[0], *map(for_apted, tree[1:]))
    return AptedTree(str(tree))


def structure(old, new):
    return Structure([(read(spell(old)), None)], [(read(spell(new)), None)])


def touched(edits):
    """The nodes that the edits replace, add or remove, counted as APTED counts its operations."""
    total = 0
    for edit in edits:
        sides = [write(side.form) for side in (edit.old, edit.new) if side]
        counts = [
            len(text.split()) - text.count("<kept>") - text.count("<moved>") for text in sides
        ]
        total += 1 if edit.kind == "moved" else max(counts)
    return total


def against_apted(rng):
    print("nodes  mutations  edits  nodes touched  APTED  longer than APTED")
    for nodes, count in (40, 1), (40, 3), (120, 1), (120, 3), (120, 6):
        rows = []
        for _ in range(30):
            old = random_tree(rng, nodes)
            new = mutated(rng, old, count)
            edits = structure(old, new).edits
            distance = APTED(for_apted(old), for_apted(new)).compute_edit_distance()
            rows.append((len(edits), touched(edits), distance, len(edits) > distance))
        edits, work, distance, longer = map(statistics.mean, zip(*rows, strict=True))
        print(f"{nodes:5} {count:10} {edits:6.2f} {work:14.2f} {distance:6.2f} {longer:18.0%}")


def scaling(rng):
    print("\n  nodes  against        edits  seconds")
    for nodes in 13_000, 130_000:  # the trees come out at about 10,000 and 100,000
        old = random_tree(rng, nodes)
        others = {f"{count} mutations": mutated(rng, old, count) for count in (1, 30)}
        for name, new in {**others, "unrelated": random_tree(rng, nodes)}.items():
            sides = [[(read(spell(tree)), None)] for tree in (old, new)]
            began = time.process_time()
            found = Structure(*sides)
            seconds = time.process_time() - began
            print(f"{found.a.sizes[1]:7}  {name:13} {len(found.edits):6} {seconds:8.2f}")


if __name__ == "__main__":
    against_apted(random.Random(0))
    scaling(random.Random(0))
