"""Which Spark settings hold a secret, and so must stay off spark-submit's command line."""

from __future__ import annotations

import re

SECRET = re.compile(
    r"secret|passw(or)?d|passphrase|token|credential|key(?!s|tab)|\bsas\b|signature", re.IGNORECASE
)
REFERENCE = re.compile(
    # Where a secret is, or how to get one. spark-submit needs these before there is a driver.
    r"pullSecrets$|\.secretKeyRef\.|^spark\.kubernetes\.\w+\.secrets\.|^spark\.kerberos\."
    r"|^spark\.kubernetes\.kerberos\.|^spark\.security\.credentials\.|^spark\.ftops\."
    r"|^spark\.kubernetes\.\w+\.(label|annotation|volumes|node\.selector)\."
    r"|provider(\.(path|type|impl))?$|(file|path|enabled?|name|endpoint|class|length)$",
    re.IGNORECASE,
)


def is_secret(setting: str) -> bool:
    return bool(SECRET.search(setting)) and not REFERENCE.search(setting)
