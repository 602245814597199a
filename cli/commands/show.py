"""`toolrail show`"""

from ..loading import find_record, wait
from ..options import AppOptions, RecordId
from ..render.output import print_json


def show(id: RecordId, options: AppOptions) -> None:
    """Print every step of a run, with what the model was sent and said."""
    from ...core.secrets import masked
    from ...core.steps import tool_versions
    from ...core.views import result_json
    from ..render.details import show_record
    from ..render.runs import run_json

    with options.open_store() as opened:
        record = find_record(opened, id)
        definitions = wait(opened.definitions(tool_versions(record.steps)))
    record, definitions = masked((record, definitions), record.run.secrets)
    if options.as_json:
        summary = run_json(record.run) | result_json(record.result)
        print_json(summary | {"steps": record.steps, "definitions": definitions})
    else:
        show_record(record, definitions, id.strip())
