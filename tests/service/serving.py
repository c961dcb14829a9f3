"""A real server in a process of its own, and the audio to send it."""

import io
import os
import re
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx
import numpy as np
import soundfile

ALLEARS = Path(sys.executable).with_name("allears")
SAMPLE = Path(__file__).parents[2] / "samples" / "three-eight-one.wav"
SAID = "three eight one"
CHOICES = [SAID, "nine six two", "five four"]  # digits, so that every model can hear them


def wav(samples, rate=16000, subtype="PCM_16"):
    file = io.BytesIO()
    soundfile.write(file, samples, rate, format="WAV", subtype=subtype)
    return file.getvalue()


def take(seed):
    """The sample under faint noise, so that no two takes share their bytes."""
    samples, rate = soundfile.read(SAMPLE)
    return wav(samples + np.random.default_rng(seed).normal(0, 3e-4, len(samples)), rate)


def environment(**variables):
    return {name: value for name, value in os.environ.items() if not name.startswith("ALLEARS_")} | variables


def allears(*arguments, stdin=b"", **variables):
    done = subprocess.run([ALLEARS, *arguments], input=stdin, capture_output=True, env=environment(**variables))
    return done.returncode, done.stdout.decode(), done.stderr.decode()


@dataclass
class Server:
    process: subprocess.Popen
    http: httpx.Client
    data: Path
    log: Path

    def send(self, path, audio=None, **fields):
        return self.http.post(path, data=fields, files={"audio": SAMPLE.read_bytes() if audio is None else audio})

    def recognize(self, audio=None, **fields):
        return self.send("/v1/recognize", audio, **fields)

    def enrol(self, speaker, audio=None, text=SAID):
        return self.send(f"/v1/speakers/{speaker}/enrollments", audio, text=text)


@contextmanager
def serving(folder, *flags, **variables):
    data, log = folder / "data", folder / "server.log"
    with log.open("w") as output:
        command = [ALLEARS, "serve", "--port", "0", "--data", data, *flags]
        process = subprocess.Popen(command, stdout=output, stderr=output, env=environment(**variables))
    try:
        while not (address := re.search(r"running on (http://\S+) ", log.read_text())) or (
            "startup complete" not in log.read_text()
        ):
            assert process.poll() is None, log.read_text()
            time.sleep(0.05)
        with httpx.Client(base_url=address[1], timeout=120, trust_env=False) as http:
            yield Server(process, http, data, log)
    finally:
        process.terminate()
        process.wait()


def ok(response):
    assert response.is_success, response.text
    return response.json() if response.content else None


def refused(response, status):
    """The reason given."""
    assert response.status_code == status, response.text
    assert isinstance(response.json()["detail"], str)
    return response.json()["detail"]
