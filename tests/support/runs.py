"""Whole results folders on a table of questions, made from given replies."""

from support.project import Project, write_lines


def choices(count, **changes):
    """Questions q0, q1..., each on its own video, whose answer is A. `changes` edits rows by their id."""
    rows = [{"id": f"q{n}", "video": f"v{n}.mp4", "question": f"Which is {n}?", "answer": "A"} for n in range(count)]
    return [row | {"options": ["red", "blue"], "duration": 5} | changes.get(row["id"], {}) for row in rows]


def configured(folder, rows, systems, name="quiz", **settings):
    """A system is its entry, or its replies: a letter for each question, with x for one that failed."""

    def entry(system, given):
        if isinstance(given, dict):
            return given
        lines = [{"id": f"q{n}", "response": None if letter == "x" else letter} for n, letter in enumerate(given)]
        return {"strategy": "imported", "path": write_lines(folder / f"{system}.jsonl", lines)}

    table = {"format": "table", "kind": "choice", "annotations": write_lines(folder / "questions.jsonl", rows)}
    return Project(
        folder,
        systems={system: entry(system, given) for system, given in systems.items()},
        benchmarks={name: table | settings},
        report={"figures": False, "resamples": 2000},
    )


def ran(*arguments, **settings):
    project = configured(*arguments, **settings)
    project.run()
    return project
