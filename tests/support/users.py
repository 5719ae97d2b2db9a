"""Users who have given rights on a real API server, and no others."""

import json

from tidegate.runtime.rbac import BATCH_USER
from tidegate.sandbox.plane import kubeconfig_for

RBAC = "rbac.authorization.k8s.io"


class User:
    """A ServiceAccount of a team's namespace."""

    def __init__(self, team, token):
        self.name = f"system:serviceaccount:{team.namespace}:user"
        self.team = team
        self.client = team.client.with_token(token)
        self.kubeconfig = team.plane.folder / f"user-of-{team.namespace}"
        cluster = json.loads(team.plane.kubeconfig.read_text())["clusters"][0]["cluster"]
        self.kubeconfig.write_text(kubeconfig_for(cluster, {"token": token}))

    async def grant(self, namespace, rules=BATCH_USER):
        """Give the rights in a namespace, and wait until they are in force."""
        named = {"metadata": {"name": self.team.own("user")}}
        roles = f"/apis/{RBAC}/v1/namespaces/{namespace}"
        role = {"apiGroup": RBAC, "kind": "Role", "name": self.team.own("user")}
        await self.team.client.create(f"{roles}/roles", named | {"rules": rules})
        await self.team.client.create(
            f"{roles}/rolebindings", named | {"roleRef": role, "subjects": [{"kind": "User", "name": self.name}]}
        )
        (group, *_), (resource, *_), (verb, *_) = (rules[0][part] for part in ("apiGroups", "resources", "verbs"))
        asked = {"resourceAttributes": {"namespace": namespace, "group": group, "resource": resource, "verb": verb}}

        async def is_in_force():
            review = await self.client.create("/apis/authorization.k8s.io/v1/selfsubjectaccessreviews", {"spec": asked})
            return review["status"]["allowed"]

        await self.team.plane.processes.until(is_in_force, "kube-apiserver")


async def user_of(team, rules=BATCH_USER):
    """A user with these rights in the team's namespace alone."""
    accounts = f"/api/v1/namespaces/{team.namespace}/serviceaccounts"
    await team.client.create(accounts, {"metadata": {"name": "user"}})
    issued = await team.client.create(f"{accounts}/user/token", {"spec": {}})
    user = User(team, issued["status"]["token"])
    await user.grant(team.namespace, rules)
    return user
