"""A search service that answers `GET URL?q=TEXT&size=K` with `{"hits": [{"id", "score"}]}`."""

import json
import os
from urllib.parse import urlencode
from urllib.request import Request, urlopen


def build(documents, url, timeout=30):
    """The service has its own index, so `documents` goes unused."""
    # A profile is committed, so a secret belongs in the environment.
    token = os.environ.get("SEARCH_TOKEN")
    headers = {"Authorization": f"Bearer {token}"} if token else {}

    def search(text, k):
        request = Request(f"{url}?{urlencode({'q': text, 'size': k})}", headers=headers)
        with urlopen(request, timeout=timeout) as response:
            return [(hit["id"], hit["score"]) for hit in json.load(response)["hits"]]

    return search
