"""scikit-learn's metadata routing, by which a pipeline or a search passes weights and groups on to a model."""

import inspect
from typing import Any, Self

_ROUTED_METHODS = ("fit", "partial_fit", "score")
# Like scikit-learn's group splitters, a model takes groups unasked: ignoring them would leak across its splits.
_DEFAULT_REQUESTS = {"groups": True}


class Routing:
    """A request is True to take the argument, False to leave it, or the name under which the caller passes it."""

    def set_fit_request(self, **requests: bool | str | None) -> Self:
        return self._request("fit", requests)

    def set_partial_fit_request(self, **requests: bool | str | None) -> Self:
        return self._request("partial_fit", requests)

    def set_score_request(self, **requests: bool | str | None) -> Self:
        return self._request("score", requests)

    def get_metadata_routing(self) -> Any:
        from sklearn.utils.metadata_routing import MetadataRequest

        routing = MetadataRequest(owner=type(self).__name__)
        for method in _ROUTED_METHODS:
            requests = _DEFAULT_REQUESTS | vars(self).get("_requests", {}).get(method, {})
            for name in self._metadata_of(method):
                getattr(routing, method).add_request(param=name, alias=requests.get(name))
        return routing

    def _metadata_of(self, method: str) -> list[str]:
        arguments = inspect.signature(getattr(self, method)).parameters if hasattr(self, method) else ()
        return [name for name in arguments if name not in ("X", "y")]

    def _request(self, method: str, requests: dict[str, Any]) -> Self:
        if unknown := requests.keys() - set(self._metadata_of(method)):
            raise TypeError(f"{type(self).__name__}.{method} takes no {min(unknown)!r}.")
        earlier = vars(self).get("_requests", {})
        vars(self)["_requests"] = earlier | {method: earlier.get(method, {}) | requests}  # clones share `earlier`
        return self
