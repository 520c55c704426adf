# Example Prometheus alerts. docs/reference/operations.md describes the metrics.
groups:
  - name: pfws
    rules:
      # Every replica that answers has this counter, whatever you call its job.
      - alert: PfwsDown
        expr: absent(pfws_assignments_total)
        for: 2m
        labels: {severity: page}
        annotations:
          summary: No replica can be scraped. If none serves, pages are showing their fallbacks.
      - alert: PfwsReplicaDown
        expr: up == 0 and on (job) pfws_assignments_total
        for: 5m
        labels: {severity: ticket}
        annotations:
          summary: "{{ $labels.instance }} cannot be scraped, though another replica can."
      # A replica leaves out the stored figures when its database does not answer.
      - alert: PfwsDatabaseLost
        expr: pfws_assignments_total unless pfws_experiments_warned
        for: 2m
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.instance }} cannot read its database."
      # It needs node_exporter on the database's machine. Add labels to leave out other machines.
      - alert: PfwsDiskFilling
        expr: >-
          node_filesystem_avail_bytes{fstype=~"ext4|xfs|btrfs|zfs"}
          < 0.1 * node_filesystem_size_bytes
        for: 10m
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.mountpoint }} on {{ $labels.instance }} is over 90% full."
      - alert: PfwsSlowAssignments
        expr: >-
          sum(rate(pfws_http_request_duration_seconds_bucket{
            route=~".*/next|/assignments|/ofrep/.*", le="0.25"}[5m]))
          < 0.99 * sum(rate(pfws_http_request_duration_seconds_count{
            route=~".*/next|/assignments|/ofrep/.*"}[5m]))
        for: 10m
        labels: {severity: page}
        annotations:
          summary: Over 1% of assignments miss the clients' default deadline of 0.25 seconds.
      - alert: PfwsFailingRequests
        expr: >-
          sum(rate(pfws_http_requests_total{status=~"5.."}[5m]))
          > 0.01 * sum(rate(pfws_http_requests_total[5m]))
        for: 5m
        labels: {severity: page}
        annotations:
          summary: Over 1% of requests fail. Clients that do not retry are losing feedback.
      - alert: PfwsSwitchedOff
        expr: >-
          max(pfws_experiments_switched_off) > max(pfws_experiments_switched_off offset 15m)
          or max(pfws_experiments_switched_off > min_over_time(pfws_experiments_switched_off[15m]))
        labels: {severity: page}
        annotations:
          summary: A guardrail or an admin switched an experiment off. Run `pfws activity`.
      - alert: PfwsExperimentWarning
        expr: max(pfws_experiments_warned) > 0
        for: 30m
        labels: {severity: ticket}
        annotations:
          summary: A running experiment has a warning, and may decide wrongly. Run `pfws status`.
      # After an outage, a replica voids windows before its first scrape, so `increase` sees none.
      # The other two terms are for a new series, and for a new process at an old address.
      - alert: PfwsWindowsVoided
        expr: >-
          sum(
            increase(pfws_windows_voided_total[15m]) > 0
            or pfws_windows_voided_total
              unless last_over_time(pfws_windows_voided_total[1d] offset 15m)
            or pfws_windows_voided_total and time() - process_start_time_seconds < 15 * 60
          ) > 0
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
