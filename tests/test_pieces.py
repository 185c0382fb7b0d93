import numpy as np
from hypothesis import example, given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from scipy import ndimage

from ms_kidney.pieces import numbered_pieces


@given(arrays(bool, array_shapes(min_dims=2, max_dims=3), fill=st.nothing()), st.booleans())
@example(np.array([[True, False, True]]), False)
@example(np.array([True, False, True]).reshape(3, 1, 1), False)
def test_the_pieces_are_scipys_at_any_shape(mask, by_faces):
    expected, count = ndimage.label(mask, None if by_faces else np.ones((3,) * mask.ndim))
    numbers, found = numbered_pieces(mask, by_faces)
    assert found == count == len(set(zip(numbers[mask], expected[mask], strict=True)))
    assert np.array_equal(numbers > 0, mask)
