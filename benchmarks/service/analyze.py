"""The time and memory of `pfws analyze`, on long logs of each shape."""

import argparse
import contextlib
import csv
import io
import random
import tempfile
import time
import tracemalloc
from pathlib import Path
from statistics import median

from benchmarks.engine.runner import header, row
from service import cli

RANDOM = random.Random(0)
EPOCH = 1_767_225_600


def arm():
    return RANDOM.choice(("control", "green"))


def click(rate=0.1):
    return int(RANDOM.random() < rate)


def moment(number):
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(EPOCH + number))


# Each log's header, its row of a given number, and the flags that it needs.
LOGS = {
    "No ids": ("variant,bought", lambda n: f"{arm()},{click()}", ""),
    "Numbered visitors": ("visitor,variant,bought", lambda n: f"{n},{'ab'[n % 2]},{click()}", ""),
    "Long ids, times, true and false": (
        "user_id,at,variant,bought",
        lambda n: f"{RANDOM.getrandbits(128):032x},{moment(n)},{arm()},{bool(click())}",
        "",
    ),
    "Quoted, with decimal commas": (
        '"visitor";"variant";"revenue"',
        lambda n: f'"v{n}";"{arm()}";{RANDOM.expovariate(0.1):.2f}'.replace(".", ","),
        "",
    ),
    "10,000 visitors who come back": (
        "visitor,variant,bought",
        lambda n: f"v{(who := RANDOM.randrange(10_000))},{'ab'[who % 2]},{click(0.001)}",
        "--repeats max",
    ),
    "The same, and the earliest counts": (
        "visitor,at,variant,bought",
        lambda n: f"v{(who := RANDOM.randrange(10_000))},{moment(n)},{'ab'[who % 2]},{click()}",
        "--repeats first",
    ),
    "The same, by epoch milliseconds": (
        "visitor,at,variant,bought",
        lambda n: f"v{(who := RANDOM.randrange(10_000))},{EPOCH + n}123,{'ab'[who % 2]},{click()}",
        "--repeats first",
    ),
    "A column for each of 6 arms": (
        "question_id,a,b,c,d,e,f",
        lambda n: ",".join(map(str, [n, *(click(0.5) for _ in range(6))])),
        "",
    ),
    "Totals": (
        "variant,views,clicks",
        lambda n: f"{arm()},{RANDOM.randrange(500, 2000)},{RANDOM.randrange(99)}",
        "--trials-column views",
    ),
}


def write(path, titles, line, rows):
    with path.open("w") as file:
        file.write(f"{titles}\n")
        file.writelines(f"{line(number)}\n" for number in range(rows))


def read(path, titles):
    with path.open(newline="") as file:
        for _ in csv.reader(file, delimiter=";" if ";" in titles else ","):
            pass


def analyze(path, flags):
    with contextlib.redirect_stdout(io.StringIO()):
        assert cli.run(["analyze", str(path), *flags.split()]) == 0


def seconds(job, *arguments):
    start = time.process_time()
    job(*arguments)
    return time.process_time() - start


def peak_megabytes(path, flags):
    tracemalloc.start()
    analyze(path, flags)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return f"{peak / 1e6:.0f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--passes", type=int, default=5)
    parser.add_argument("--only", default="", help="run the logs whose name contains this")
    args = parser.parse_args()
    header("Log", "`csv`, s", "`analyze`, s", "Ratio", "MB, a quarter of the rows", "MB, all")
    with tempfile.TemporaryDirectory() as folder:
        short, long = Path(folder, "short.csv"), Path(folder, "long.csv")
        for name, (titles, line, flags) in LOGS.items():
            if args.only not in name:
                continue
            write(short, titles, line, args.rows // 4)
            write(long, titles, line, args.rows)
            analyze(short, flags)  # the start-up
            # They take turns, so that a slow spell of the machine falls on both.
            passes = [
                (seconds(read, long, titles), seconds(analyze, long, flags))
                for _ in range(args.passes)
            ]
            medians = (f"{median(side):.2f}" for side in zip(*passes, strict=True))
            ratio = median(ours / plain for plain, ours in passes)
            row(name, *medians, f"{ratio:.1f}", *(peak_megabytes(p, flags) for p in (short, long)))


if __name__ == "__main__":
    main()
