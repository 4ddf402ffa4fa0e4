"""The results as one JSON object, or as a table."""

import math
import os
import platform
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import psutil

from benchmarks.report import Report


def hardware() -> dict[str, Any]:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    models = [line.partition(":")[2].strip() for line in lines if line.startswith("model name")]
    return {
        "cpu": models[0] if models else platform.machine(),
        "cores": os.cpu_count(),
        "memory_gb": round(psutil.virtual_memory().total / 1e9),
        "system": f"{platform.system()} {platform.release()}",
        "python": platform.python_version(),
    }


def as_json(reports: Mapping[str, Report], void: Mapping[str, str], quick: bool) -> dict[str, Any]:
    goals = [
        {
            "suite": suite,
            "name": f"{suite}{' (quick)' if quick else ''}: {goal.name}",
            "value": goal.value if math.isfinite(goal.value) else None,
            "goal": goal.goal,
            "at_least": goal.at_least,
            "met": goal.met,
        }
        for suite, report in reports.items()
        for goal in report.goals
    ]
    figures = {suite: report.figures for suite, report in reports.items()}
    return {"quick": quick, "goals": goals, "figures": figures, "void": dict(void), "hardware": hardware()}


def as_table(suite: str, report: Report, quick: bool) -> str:
    width = max(map(len, (*report.figures, *(goal.name for goal in report.goals))), default=0)
    lines = [f"{suite} (quick: smaller than the goals ask for)" if quick else suite]
    for goal in report.goals:
        bound = f"{'at least' if goal.at_least else 'at most'} {goal.goal:,g}"
        lines.append(f"  {goal.name:{width}} {_number(goal.value):>10}  {bound:16} {'met' if goal.met else 'MISSED'}")
    lines += ["", *(f"  {name:{width}} {_number(value):>10}" for name, value in report.figures.items()), ""]
    return "\n".join(lines)


def _number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
