"""From findings to a verdict: levels, waivers and the report."""
