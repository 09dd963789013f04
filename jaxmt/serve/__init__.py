"""A model behind a JSON API and one page."""

from importlib.util import find_spec

from jaxmt.errors import UserError

if not (find_spec("fastapi") and find_spec("uvicorn")):
    raise UserError("Serving needs FastAPI and uvicorn; run `pip install fastapi uvicorn`.")
