"""Converts queues between v1beta1 and v1beta2 for the API server.

Everything is stored as v1beta2, which Kubernetes' own controllers and ours ask for. So none of them needs this webhook.
"""

from pydantic_core import to_json

from tidegate.api import v1beta1
from tidegate.api.nesting import load_json


def convert(body: bytes) -> bytes:
    """Answer a ConversionReview."""
    response = {}
    try:
        request = load_json(body)["request"]
        response["uid"] = request["uid"]
        wanted = request["desiredAPIVersion"]
        change = v1beta1.from_stored if wanted == v1beta1.API_VERSION else v1beta1.to_stored
        response["convertedObjects"] = [o if o["apiVersion"] == wanted else change(o) for o in request["objects"]]
        response["result"] = {"status": "Success"}
    except (ValueError, KeyError, TypeError, AttributeError):
        response["result"] = {"status": "Failure", "message": "the request is not a ConversionReview of queues"}
    return to_json({"apiVersion": "apiextensions.k8s.io/v1", "kind": "ConversionReview", "response": response})
