"""Prints each use of a kernel that `edgewatchd --compile` does not prepare for.

python -m tests.helpers.kernel_audit BUNDLE...

It runs every line of `edge` that calls a kernel, and notes any kernel or signature that compiling
did not meet. It needs a process of its own, in which no kernel has been called yet.
"""

import ast
import sys
from importlib import import_module
from itertools import count
from pathlib import Path

import cv2
import numpy as np
from msgspec import convert
from numba.extending import is_jitted

from edge.config.detect import Detect
from edge.formats.bundle import Bundle
from edge.jit.sources import PACKAGE
from edge.pipeline import Pipeline
from edge.service import kernels
from edge.vision.alignment.aligner import MAX_REFERENCES, Aligner
from edge.vision.alignment.registration import texture_of
from edge.vision.alignment.viewpoint import Viewpoint
from edge_tools.simulator.plaza import Plaza
from edge_tools.simulator.traffic import Event
from tests.helpers import walkway

CORNER = [[0, 0], [0.3, 0], [0.3, 0.3]]
SETTINGS = {
    "still_seconds": 2,
    "sensitivity": 4,
    "topic_distance": "cosine",
    "ignore": [{"polygon": CORNER, "blank": True}],
    "areas": [{"name": "yard", "polygon": [[0, 0], [1, 0], [1, 1], [0, 1]]}],
    "rules": {"crossing": "right right"},
}
FORMS = (  # in which a decoder or a caller may hand over a picture
    lambda gray: gray,
    lambda gray: np.broadcast_to(gray, gray.shape),  # read-only
    lambda gray: np.pad(gray, ((0, 0), (0, 32)))[:, :-32],
    np.asfortranarray,
    lambda gray: cv2.resize(gray, None, fx=2, fy=2),
    lambda gray: cv2.resize(gray, None, fx=4, fy=4)[:, :-8],
    lambda gray: gray[::8, ::8],
)


def modules():
    for file in sorted(PACKAGE.rglob("*.py")):
        parts = file.relative_to(PACKAGE.parent).with_suffix("").parts
        if file.name != "compiler.py":  # a program
            yield import_module(".".join(parts).removesuffix(".__init__"))


def meaning(node, module):
    if isinstance(node, ast.Attribute):
        return getattr(meaning(node.value, module), node.attr, None)
    return vars(module).get(node.id) if isinstance(node, ast.Name) else None


def calls(node, module):
    """The lines in which Python, rather than another kernel, calls a kernel."""
    if isinstance(node, ast.FunctionDef) and is_jitted(vars(module).get(node.name)):
        return
    if isinstance(node, ast.Call) and is_jitted(meaning(node.func, module)):
        yield module.__file__, node.lineno
    for child in ast.iter_child_nodes(node):
        yield from calls(child, module)


def cross_off(lines):
    """From now on, remove each of these lines from the set when it is run."""
    files = {file for file, _ in lines}

    def trace(frame, *_):
        if frame.f_code.co_filename not in files:
            return None
        lines.discard((frame.f_code.co_filename, frame.f_lineno))
        return trace

    sys.settrace(trace)


def signatures():
    found = [one for module in modules() for one in vars(module).values() if is_jitted(one)]
    return {(one.__module__, one.__name__, types) for one in found for types in one.signatures}


def watch(bundle, scenes):
    """All that can befall a camera: other settings, a break, another view, other forms of frame."""
    pipeline, clock = Pipeline(bundle), (tick / 10 for tick in count())
    for pictures in scenes:
        for settings in ({}, SETTINGS, {"detectors": {"tamper": False}}):
            earlier, pipeline = pipeline, Pipeline(bundle, convert(settings, Detect))
            pipeline.take_over(earlier)
            for gray in pictures:
                pipeline.process(gray, next(clock))
        pipeline.restart(same_camera=True)
        for gray in pictures[:1] * 20 + [~pictures[0]] * 100:
            pipeline.process(gray, next(clock))
    for form in FORMS:
        for gray in scenes[0][:8]:
            pipeline.process(form(gray), next(clock))


def meet_lights(gray):
    """More lights than an aligner keeps a reference for."""
    noise = np.random.default_rng(0).integers(0, 255, (MAX_REFERENCES, *gray.shape), np.uint8)
    aligner = Aligner(start=Viewpoint(references=tuple(map(texture_of, noise))))
    aligner.advise(tampered=False, accepted=True, blank=False)
    aligner.step(gray, 0.0)


def main(paths):
    unreached = {
        call
        for module in modules()
        for call in calls(ast.parse(Path(module.__file__).read_text()), module)
    }
    total = len(unreached)
    plaza = Plaza(1, [Event("wrong_way", 1), Event("stop", 2)]).frames(14)
    scenes = [[gray for gray, _ in one] for one in (plaza, walkway.frames(2, 8, walkway.cart))]
    cross_off(unreached)
    kernels.load_all()
    prepared = signatures()
    for bundle in (None, *map(Bundle.load, paths)):
        watch(bundle, scenes)
    meet_lights(scenes[0][0])
    for module, name, types in signatures() - prepared:
        print(f"{module}.{name}{types} is not compiled: see edge/jit/scene.py and `make sample`")
    for file, line in sorted(unreached):
        print(f"{file}:{line} is reached by neither edge/jit/scene.py nor {__file__}")
    print(f"{total} calls of kernels checked")


if __name__ == "__main__":
    main(sys.argv[1:])
