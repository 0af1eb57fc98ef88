import pytest
from airflow.sdk.exceptions import ParamValidationError

from ftops.operators import SplitOperator, option_param


def test_a_field_has_its_options_description_default_and_limits():
    share = option_param(SplitOperator, "test_size")
    assert (share.resolve(), share.description) == (0.3, "Holdout: the share of rows to test on.")
    with pytest.raises(ParamValidationError):
        share.resolve(1)
    assert option_param(SplitOperator, "engine").schema["enum"] == ["local", "spark"]
