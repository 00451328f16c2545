"""Times mstx beside the floor and its peers, and prints the tables of docs/performance.md."""

import argparse

import interfaces
import reading
import recording
import rig

SECTIONS = {
    "calls": recording.calls,
    "interfaces": interfaces.interfaces,
    "python": interfaces.python_calls,
    "footprint": recording.footprint,
    "latency": recording.latency,
    "application": recording.application,
    "reading": reading.reading,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parser.add_argument(
        "sections", nargs="*", metavar="SECTION", help=f"any of {', '.join(SECTIONS)}; default: all"
    )
    parser.add_argument("--repeats", type=int, default=5, help="runs of each measure; the median is shown")
    parser.add_argument(
        "--only", default="", metavar="TEXT", help="only the rows whose titles hold this text"
    )
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.sections if name not in SECTIONS]:
        parser.error(f"no section {unknown[0]}; choose from {', '.join(SECTIONS)}")
    rig.WORK.mkdir(parents=True, exist_ok=True)
    for name in arguments.sections or SECTIONS:
        for table in SECTIONS[name](arguments.repeats, arguments.only):
            print(table, flush=True)


if __name__ == "__main__":
    main()
