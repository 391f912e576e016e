"""Receives and decodes a stream, and does nothing else: python -m benchmarks.decoder URL.

It reads in batches as the service does, so its CPU is the least that the service could take.
"""

import sys
import time

import av

from edge.capture.backlog import MAX_REST, REAL_WAIT
from edge.capture.network.rtsp import RTSP_OPTIONS


def decode(url: str) -> None:
    with av.open(url, container_options=RTSP_OPTIONS | {"rtsp_transport": "tcp"}) as camera:
        video = camera.streams.video[0]
        video.codec_context.thread_count = 1
        batch, asked, in_sync = [], time.monotonic(), False
        print("connected", flush=True)
        for packet in camera.demux(video):
            if in_sync := in_sync or packet.is_keyframe:
                batch.append(packet)
            if time.monotonic() - asked > REAL_WAIT:
                while batch:
                    video.decode(batch.pop(0))
                time.sleep(MAX_REST)
            asked = time.monotonic()


if __name__ == "__main__":
    decode(sys.argv[1])
