#!/bin/sh
# Starts $CHROMIUM so that it connects only to the pages that it is sent to. agent-browser cannot pass these options
# itself, as it splits them at each comma. Chromium refuses port 1, so what is sent there never leaves it.
exec "$CHROMIUM" "$@" \
  --disable-features=Translate,OptimizationHints,NetworkTimeServiceQuerying,AutofillServerCommunication,MediaRouter \
  --component-updater=url-source=http://localhost:1 \
  --gaia-url=http://localhost:1 \
  --gcm-checkin-url=http://localhost:1 \
  --disable-domain-reliability \
  about:blank
