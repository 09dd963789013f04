"""The four ways to align a hypothesis to a backbone."""

from typing import Literal

from jaxmt.combine.align.cla import align_cla, learn_association
from jaxmt.combine.align.hmm import align_hmm, align_ihmm, learn_lexicon
from jaxmt.combine.align.links import Aligner
from jaxmt.combine.align.ter import align_ter

AlignerName = Literal["hmm", "ter", "cla", "ihmm"]

ALIGNERS: dict[AlignerName, Aligner] = {
    "hmm": Aligner(align_hmm, learn_lexicon),
    "ter": Aligner(align_ter),
    "cla": Aligner(align_cla, learn_association),
    "ihmm": Aligner(align_ihmm),
}
