"""Prometheus metrics. Each process writes its own file in PROMETHEUS_MULTIPROC_DIR, and a scrape adds them up."""

from collections.abc import Mapping

from prometheus_client import Counter, Gauge, Histogram

_SECONDS = (0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 120, 300, 600)

requests = Counter("policysvc_http_requests", "Requests answered", ["route", "status"])
verdicts = Counter("policysvc_verdicts", "Verdicts: passed, failed, or error when not judged", ["entry", "status"])
findings = Counter("policysvc_findings", "Findings, waived ones included", ["rule"])
judging = Histogram("policysvc_judge_seconds", "Time that a judge spent on a plan", buckets=_SECONDS)
waiting = Histogram("policysvc_queue_wait_seconds", "From the 200 to a worker's first lease", buckets=_SECONDS)
duration = Histogram("policysvc_run_seconds", "From the 200 to the final callback", buckets=_SECONDS)
callback_failures = Counter("policysvc_callback_failures", "Final callbacks that TFE did not take", ["reason"])
messages = Counter("policysvc_messages", "Tries to send a message: sent or failed", ["receiver", "result"])
takeovers = Counter("policysvc_takeovers", "Leases of runs whose lease had once run out")
restarts = Counter("policysvc_process_restarts", "Processes that died and were replaced", ["role"])
reloads = Counter("policysvc_rulebook_reloads", "Reloads of the configuration, by each judge", ["result"])
stale = Gauge("policysvc_rulebook_stale", "1 while the last reload has failed", multiprocess_mode="livemax")

# A series that first appears at 1 shows no increase, so the ones to alert on start at 0.
for _reason in ("refused", "unreachable", "undecryptable"):
    callback_failures.labels(_reason)
reloads.labels("failed")
verdicts.labels("run_task", "error")
verdicts.labels("pipeline", "error")


def count_verdict(entry: str, status: str, findings_by_rule: Mapping[str, int]) -> None:
    verdicts.labels(entry, status).inc()
    for rule, count in findings_by_rule.items():
        findings.labels(rule).inc(count)
