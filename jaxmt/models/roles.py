"""What each weight is for, which decides how it is trained and how it is stored for search."""

from enum import StrEnum, auto

import jax
from jaxtyping import PyTree

MEMBER_PREFIX = "members_"  # of the key of a member's weights, among a fusion's


class Role(StrEnum):
    EMBEDDING = auto()
    SCALED_EMBEDDING = auto()  # the network multiplies it, so it needs no higher learning rate
    MATRIX = auto()
    NORM = auto()
    BIAS = auto()  # or another vector
    FROZEN = auto()


_BY_NAME = {
    "table": Role.EMBEDDING,
    **dict.fromkeys(["kernel", "input", "recurrent", "gates", "candidate"], Role.MATRIX),
    "scale": Role.NORM,
    **dict.fromkeys(["bias", "biases", "energy", "score"], Role.BIAS),
    "basis": Role.FROZEN,
}


def roles_of(params: PyTree, **overrides: Role) -> PyTree:
    """The role of each weight, by the name that its layer gave it. Any other is as a bias."""
    roles = _BY_NAME | overrides
    return jax.tree.map_with_path(lambda path, _: roles.get(path[-1].key, Role.BIAS), params)


def hidden_matrices(roles: PyTree) -> PyTree:
    """Whether each weight is a matrix, other than a vocabulary layer's."""

    def is_hidden(path: tuple, role: Role) -> bool:
        outermost = next(key.key for key in path if not key.key.startswith(MEMBER_PREFIX))
        return role == Role.MATRIX and outermost != "output"

    return jax.tree.map_with_path(is_hidden, roles)


def frozen(tree: PyTree) -> PyTree:
    """Roles that freeze every leaf of the tree."""
    return jax.tree.map(lambda _: Role.FROZEN, tree)
