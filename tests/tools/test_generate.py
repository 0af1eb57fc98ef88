import json

import jsonschema
import pytest

from tests.support import ROOT
from tools.generate import generated


def test_the_operators_the_reference_and_the_schemas_are_current():
    for path, content in generated().items():
        assert path.read_text(encoding="utf-8") == content, "run `make generate`"


@pytest.mark.parametrize("path", sorted(ROOT.glob("configs/*.json")), ids=lambda path: path.name)
def test_a_schema_takes_its_example_and_refuses_a_misspelt_key(path):
    config = json.loads(path.read_bytes())
    schema = json.loads((path.parent / config["$schema"]).read_bytes())
    jsonschema.validate(config, schema)
    misspelt = json.dumps(config).replace('"name"', '"nmae"').replace('"id"', '"di"')
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(
            json.loads(misspelt.replace("colStr", "cols").replace("columns", "c")), schema
        )
