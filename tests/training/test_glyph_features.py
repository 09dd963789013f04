import numpy as np
import pytest

from jaxmt.config.settings import GlyphConfig, MemberConfig
from jaxmt.models.auxiliary import source_embedding
from jaxmt.training.glyph_features import GlyphFeatures
from tests import tiny


@pytest.mark.parametrize(("architecture", "gain"), [(tiny.LSTM, 1), (tiny.TRANSFORMER, 8**0.5)])
def test_every_architecture_reads_ink_at_the_scale_that_was_set(architecture, gain):
    model = tiny.model(architecture, words=tuple("国圆围图"))
    member = MemberConfig(model=architecture, glyphs=GlyphConfig("full", scale=3, centered=False))

    started = GlyphFeatures.of(member, model.sources[0]).started(model)

    read = gain * source_embedding(started.params)[4:8]
    np.testing.assert_allclose(np.unique(read), [0, 3], rtol=1e-6)
