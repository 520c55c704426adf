# Example Prometheus alerts. docs/operations.md describes the metrics.
groups:
  - name: pfws
    rules:
      - alert: PfwsFailingRequests
        expr: >-
          sum(rate(pfws_http_requests_total{status=~"5.."}[5m]))
          > 0.01 * sum(rate(pfws_http_requests_total[5m]))
        for: 5m
        labels: {severity: page}
        annotations:
          summary: Over 1% of requests fail. Clients that do not retry are losing feedback.
      - alert: PfwsSwitchedOff
        expr: max(pfws_experiments_switched_off) > max(pfws_experiments_switched_off offset 15m)
        labels: {severity: page}
        annotations:
          summary: A guardrail or an admin switched an experiment off. Run `pfws activity`.
      - alert: PfwsExperimentWarning
        expr: max(pfws_experiments_warned) > 0
        for: 30m
        labels: {severity: ticket}
        annotations:
          summary: A running experiment has a warning, and may decide wrongly. Run `pfws status`.
      - alert: PfwsWindowsVoided
        expr: sum(increase(pfws_windows_voided_total[15m])) > 0
        labels: {severity: ticket}
        annotations:
          summary: A pause or an outage voided open windows.
      - alert: PfwsFeedbackIgnored
        expr: >-
          sum(rate(pfws_rewards_ignored_total{reason=~"late|unknown_unit|refused_event"}[1h]))
          > 0.1 * sum(rate(pfws_rewards_total[1h]))
        for: 30m
        labels: {severity: ticket}
        annotations:
          summary: Much feedback is late, refused, or for unknown units.
      - alert: PfwsEventsUnmatched
        expr: >-
          sum(rate(pfws_events_total{outcome="unmatched"}[1h])) > 0
          unless sum(rate(pfws_events_total{outcome="counted"}[1h])) > 0
        for: 30m
        labels: {severity: ticket}
        annotations:
          summary: Events arrive, and none counts. Check that they name units as assignments do.
      - alert: PfwsWebhookBacklog
        expr: min(pfws_webhook_backlog) > 0
        for: 30m
        labels: {severity: ticket}
        annotations:
          summary: The webhook's receiver is not taking the activity log.
