"""The command line."""

import argparse
import sys

from . import crashes, overload, scaling, storage
from .subject import Broken

TRIALS = {
    trial.__name__: trial
    for trial in (
        crashes.faults,
        crashes.kill,
        storage.durability,
        storage.full_disk,
        storage.storage,
        overload.flood,
        overload.busy,
        overload.gaps,
        scaling.sizes,
        scaling.nodes,
        scaling.connections,
    )
}


def main() -> int:
    parser = argparse.ArgumentParser(
        "bench/endure",
        description="Prints each trial's figures. Exits with 1 if a reply was wrong or missing.",
        epilog="\n".join(f"{name:13}{trial.__doc__}" for name, trial in TRIALS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("trials", nargs="*", metavar="TRIAL", help="default: all, in about five minutes")
    names = parser.parse_args().trials or list(TRIALS)
    if unknown := set(names) - TRIALS.keys():
        parser.error(f"no trial is called {min(unknown)}; there are: {', '.join(TRIALS)}")
    status = 0
    for name in names:
        print(f"{name}: {TRIALS[name].__doc__}", flush=True)
        try:
            for figure in TRIALS[name]():
                print(f"  {figure}", flush=True)
        except Broken as broken:
            print(f"  BROKEN: {broken}")
            status = 1
    return status


sys.exit(main())
