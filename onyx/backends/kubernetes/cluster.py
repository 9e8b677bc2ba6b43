"""The connection to the cluster, and its failures in plain words."""

import json
import os
import ssl
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from kubernetes import client, config
from urllib3.exceptions import HTTPError
from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import WebSocketException
from websockets.typing import Subprotocol

from onyx.model import Unavailable
from onyx.util.background import in_thread

_PATIENCE = 10
_OWN_NAMESPACE = Path("/var/run/secrets/kubernetes.io/serviceaccount/namespace")


class Refused(Unavailable):
    """The thing is not there, or is not Onyx's to use."""


class Cluster:
    def __init__(self, namespace: str | None) -> None:
        self._chosen_namespace = namespace

    async def create(self, pod: dict[str, Any]) -> None:
        await self._call("create_namespaced_pod", body=pod)

    async def read(self, name: str) -> Any:
        return await self._call("read_namespaced_pod", name=name)

    async def find(self, label: str, limit: int | None = None) -> Any:
        return (await self._call("list_namespaced_pod", label_selector=label, limit=limit))["items"]

    async def delete(self, name: str) -> None:
        await self._call("delete_namespaced_pod", name=name, grace_period_seconds=0)

    async def claim(self, name: str) -> Any:
        return await self._call("read_namespaced_persistent_volume_claim", name=name)

    async def attach(self, name: str, argv: Sequence[str] = ()) -> ClientConnection:
        """The streams of the pod's first process, or with `argv` those of a new one."""
        query = urlencode({"stdin": 1, "stdout": 1, "stderr": 1, "command": argv}, doseq=True)
        # The client library's own stream blocks, and cannot be read and written at once over TLS.
        settings, namespace = await in_thread(lambda: self._context)
        logins = await in_thread(settings.auth_settings)
        secure = settings.host.startswith("https")
        try:
            return await connect(
                f"ws{settings.host.removeprefix('http')}/api/v1/namespaces/{namespace}/pods/{name}"
                f"/{'exec' if argv else 'attach'}?{query}",
                subprotocols=[Subprotocol("v5.channel.k8s.io"), Subprotocol("v4.channel.k8s.io")],
                additional_headers={
                    each["key"]: each["value"] for each in logins.values() if each["value"]
                },
                proxy=settings.proxy or None,
                compression=None,
                ping_timeout=None,
                close_timeout=1,
                ssl=_tls(settings) if secure else None,
                server_hostname=settings.tls_server_name if secure else None,
            )
        except (OSError, WebSocketException) as error:
            raise Unavailable(f"Could not attach to the pod: {error}.") from None

    @cached_property
    def _context(self) -> tuple[Any, str]:
        settings: Any = client.Configuration()
        try:
            if _OWN_NAMESPACE.exists() and not os.environ.get("KUBECONFIG"):
                config.load_incluster_config(settings)
                namespace = _OWN_NAMESPACE.read_text().strip()
            else:
                file = os.environ.get("KUBECONFIG")
                config.load_kube_config(file, client_configuration=settings, persist_config=False)
                namespace = config.list_kube_config_contexts(file)[1]["context"].get("namespace")
        except (config.ConfigException, OSError) as error:
            raise Unavailable(
                f"No Kubernetes cluster is configured ({error}). Set KUBECONFIG."
            ) from None
        settings.retries, settings.connection_pool_maxsize = 0, 32
        return settings, self._chosen_namespace or namespace or "default"

    @cached_property
    def _pods(self) -> client.CoreV1Api:
        return client.CoreV1Api(client.ApiClient(self._context[0]))

    async def _call(self, method: str, **arguments: Any) -> Any:
        return await in_thread(self._request, method, **arguments)

    def _request(self, method: str, **arguments: Any) -> Any:
        settings, namespace = self._context
        request = getattr(self._pods, method)
        try:
            response = request(
                namespace=namespace, _preload_content=False, _request_timeout=_PATIENCE, **arguments
            )
            return json.loads(response.data)
        except client.ApiException as error:
            cause = error.reason
            with suppress(ValueError, KeyError, TypeError):
                cause = json.loads(error.body or "")["message"]
            kind = Refused if error.status in (403, 404) else Unavailable
            raise kind(f"Kubernetes refused: {cause}.") from None
        except (HTTPError, OSError):
            raise Unavailable(f"Kubernetes does not answer (tried {settings.host}).") from None


def _tls(settings: Any) -> ssl.SSLContext:
    context = ssl.create_default_context(cafile=settings.ssl_ca_cert)
    if not settings.verify_ssl:
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    if settings.cert_file:
        context.load_cert_chain(settings.cert_file, settings.key_file)
    return context
