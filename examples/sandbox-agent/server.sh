#!/bin/sh
# The SDK has no option that turns the server's telemetry off.
exec "$(dirname "$0")"/node_modules/@sandbox-agent/cli-*-*/bin/sandbox-agent "$@" --no-telemetry
