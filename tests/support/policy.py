"""Someone else's mutating webhook, which the API server calls after ours."""

import asyncio
import contextlib
import json
from base64 import b64encode
from datetime import UTC, datetime

from tidegate.api.settings import Address, Tls
from tidegate.kube.errors import ApiError
from tidegate.runtime.serving import listening
from tidegate.runtime.serving_certificate import ServingCertificate
from tidegate.webhooks.certificates import issue
from tidegate.webhooks.registration import COLLECTIONS, QUEUED_JOBS
from tidegate.webhooks.server import WebhookServer


@contextlib.asynccontextmanager
async def later_webhook(team, *patch, again=False):
    """Applies the JSON patch to every write of the team's Jobs; with `again`, after our second look too."""

    def review(body):
        response = {"uid": json.loads(body)["request"]["uid"], "allowed": True, "patchType": "JSONPatch"}
        response["patch"] = b64encode(json.dumps(patch).encode()).decode()
        return json.dumps({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response})

    ready, pair = asyncio.Event(), issue("127.0.0.1", datetime.now(UTC))

    def answer(body):
        return review(body).encode()

    server = WebhookServer(answer, ready, answer, answer)
    certificate = ServingCertificate(Tls())
    certificate.present(pair)
    ready.set()
    async with listening("policy", server.handle, Address("127.0.0.1", 0), certificate.new_context()) as port:
        hook = {
            "name": "policy.example.com",
            "clientConfig": {
                "url": f"https://127.0.0.1:{port}{QUEUED_JOBS}",
                "caBundle": b64encode(pair.certificate).decode(),
            },
            "rules": [{"apiGroups": ["batch"], "apiVersions": ["v1"], "resources": ["jobs"], "operations": ["*"]}],
            "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": team.namespace}},
            "admissionReviewVersions": ["v1"],
            "sideEffects": "None",
            "reinvocationPolicy": "IfNeeded" if again else "Never",
        }
        name = f"zz-{team.namespace}"  # configurations are called in the order of their names
        await team.client.create(COLLECTIONS[0], {"metadata": {"name": name}, "webhooks": [hook]})
        try:
            while not server.answered:
                with contextlib.suppress(ApiError):
                    await team.client.create(team.path("Job"), team.manifest("probe"), params={"dryRun": "All"})
                await asyncio.sleep(0.05)
            yield
        finally:
            await team.client.delete(f"{COLLECTIONS[0]}/{name}")
