#!/bin/sh
# Takes the place of `python` or `pip` in a sandbox, on a system that has only `python3` or `pip3`.
exec "${0##*/}3" "$@"
