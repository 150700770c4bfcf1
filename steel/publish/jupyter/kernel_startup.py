"""Runs as each kernel of `steel lab` starts, so that Warp's greeting and load messages stay out of the chapters."""

import warp

warp.config.log_level = warp.LOG_WARNING
warp.init()
