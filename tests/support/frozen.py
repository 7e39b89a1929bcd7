"""A small frozen set of simulated gaze, and a local server that stands in for its repository."""

import hashlib
import threading
from collections import Counter
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
from PIL import Image
from scipy.io import savemat

from gaze_platform.bench import sets

NAME, PHOTOS, SUBJECTS = "osie-100", 15, 4


def write_repository(folder):
    """In OSIE's layout. Each photo has two bright spots, at which the subjects look."""
    rng, photos = np.random.default_rng(0), []
    (folder / "data/stimuli").mkdir(parents=True)
    (folder / "data/eye").mkdir()
    for number in range(PHOTOS):
        spots, pixels = rng.integers(12, [148, 108], (2, 2)), np.zeros((120, 160), np.uint8)
        for x, y in spots:
            pixels[y - 6 : y + 6, x - 6 : x + 6] = 255
        Image.fromarray(pixels).save(folder / f"data/stimuli/{1001 + number}.png")
        looks = rng.normal(spots.repeat(3, axis=0), 3, (SUBJECTS, 6, 2))
        subjects = [{"fix_x": x, "fix_y": y, "fix_duration": [200] * 6} for x, y in looks.mT]
        photos.append({"img": f"{1001 + number}.png", "subjects": np.array(subjects)})
    savemat(folder / "data/eye/fixations.mat", {"fixations": np.array(photos)})
    return folder


def freeze(repository, patch, cache):
    """Make these files the set ``NAME``."""
    files = sorted(path for path in (repository / "data").rglob("*") if path.is_file())
    hashes = {
        path.relative_to(repository / "data").as_posix(): hashlib.sha256(path.read_bytes())
        for path in files
    }
    patch.setattr(sets.FrozenSet, "hashes", {n: own.hexdigest() for n, own in hashes.items()})
    patch.setenv("GAZE_CACHE_DIR", str(cache))


@contextmanager
def serving(repository, patch, cut=(), wrong=()):
    """Gives how often each file was asked for. Some are ``cut`` off halfway, and some ``wrong``."""
    own, asked = sets.SETS[NAME], Counter()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            path = repository / self.path.removeprefix(f"/{own.repository}/{own.commit}/")
            content = path.read_bytes()[:: -1 if path.name in wrong else 1]
            asked[path.name] += 1
            self.send_response(200)
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content[: len(content) // 2] if path.name in cut else content)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        patch.setenv("GAZE_DATA_URL", f"http://127.0.0.1:{server.server_port}")
        patch.setenv("NO_PROXY", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield asked
        finally:
            server.shutdown()
