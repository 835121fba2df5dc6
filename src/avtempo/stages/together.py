"""Put one shard's items to all the systems on a model at once. Each one's own job then only moves its table."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from avtempo.core import layout
from avtempo.core.errors import Interrupted, Stop
from avtempo.core.files import write_text
from avtempo.stages.infer import Inference, ask_all
from avtempo.stages.spec import SharingJob


def infer_together(label: str, members: Sequence[SharingJob], items_path: Path, done: Path) -> None:
    joint = replace(members[0].spec, label=label)
    endpoints = joint.endpoints()
    inferences = [Inference(one.spec, items_path, one.media, one.transcripts, endpoints) for one in members]
    try:
        asyncio.run(ask_all(inferences, joint, endpoints))
    except Stop as error:
        for member in members:
            if member.spec.label == endpoints.halted_by:
                advice = "To let the other systems on its model finish, add --keep-going."
                raise type(error)(
                    f"{error}\nThe call was made by {', '.join(member.spec.systems)}. {advice}"
                ) from error
        raise
    failures = []
    for inference in inferences:
        try:
            inference.write(joint.results / layout.made_together(inference.label))
        except Stop as error:
            failures.append(error)
    if failures:
        is_transient = all(isinstance(error, Interrupted) for error in failures)
        raise (Interrupted if is_transient else Stop)("\n\n".join(map(str, failures)))
    write_text(done, "")
