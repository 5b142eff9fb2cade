import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.transfer.importing import json_stream


@given(
    st.lists(st.recursive(st.none() | st.floats(allow_nan=False) | st.text(), st.lists)),
    st.integers(1, 9),
)
def test_streamed_json_equals_parsed_json_wherever_the_chunks_end(values, chunk):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(json_stream, "_CHUNK", chunk)
        stream = json_stream.JsonStream(io.StringIO(json.dumps(values, indent=1)))
        assert [stream.value() for _ in stream.items()] == values
