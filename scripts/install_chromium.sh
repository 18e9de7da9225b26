#!/bin/sh
# The page tests need Chromium, which conda-forge lacks. Only root can install Debian's; others get Playwright's.
set -eu

for program in chromium-headless-shell chromium chromium-browser; do
    if command -v "$program" >/dev/null; then
        exit 0
    fi
done
echo "Installing Chromium for the page tests" >&2
if [ "$(id -u)" = 0 ] && grep -qs '^ID=debian' /etc/os-release; then
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -y -qq chromium-headless-shell >/dev/null
else
    .venv/bin/playwright install chromium
fi
