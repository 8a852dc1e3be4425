"""Measures the GPU sorts beside CUB's, cold. Usage: sort.py OUT."""

import sys
from collections import defaultdict
from pathlib import Path

from common import geometric_mean, sweep

CONFIG = """workload = "sort"; devices = "gpu"; precisions = ["f64", "f32"]; caches = "cold";
measure = { samples = 12; };
sweeps = ({ name = "main"; distributions = ["uniform", "normal", "bits"];
            sizes = ["2^12", "2^16", "2^20", "2^24", "2^27"]; },
          { name = "others"; sizes = ["2^12", "2^20", "2^26"];
            distributions = ["*sorted", "reversed", "few-unique", "equal", "zipf"]; },
          { name = "between"; sizes = { from = 5000; to = "2^24"; times = 1.7; }; });"""


def main() -> None:
    out = Path(sys.argv[1])
    out.mkdir(parents=True, exist_ok=True)
    rows, seconds = sweep(out, "sort", CONFIG)
    print(f"{seconds:.0f} s")
    for precision in ("f64", "f32"):
        times: dict[tuple[str, str, str], dict[str, float]] = defaultdict(dict)
        for row in rows:
            if row["precision"] == precision:
                times[row["sweep"], row["input"], row["size"]][row["kernel"]] = 1e6 * float(
                    row["time_s"]
                )
        auto = {
            case: min(own["cub-merge"], own["cub-radix"]) / own["auto"]
            for case, own in times.items()
        }
        merge = {case: own["cub-merge"] / own["merge"] for case, own in times.items()}
        for case, own in times.items():
            if case[:2] == ("main", "uniform"):
                print(
                    precision,
                    case[2],
                    *(f"{name} {time:.1f}" for name, time in own.items()),
                    f"| {merge[case]:.2f}x {auto[case]:.2f}x",
                )
        mean = geometric_mean(ratio for case, ratio in auto.items() if case[0] == "main")
        print(f"auto: {mean:.2f}x")
        for name, ratios in (("auto", auto), ("merge", merge)):
            print(
                f"least of {name}:",
                *(
                    f"{ratios[case]:.2f}x {case[1]} {case[2]};"
                    for case in sorted(ratios, key=ratios.__getitem__)[:4]
                ),
            )


if __name__ == "__main__":
    main()
