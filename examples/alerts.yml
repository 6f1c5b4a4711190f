# Prometheus alert rules. Every process reports the gauges of the whole installation, hence max().
groups:
  - name: sendwell
    rules:
      - alert: SendwellDown
        # With every process gone there are no figures, so no other rule can fire.
        expr: absent(sendwell_postgres_up)
        for: 1m
        labels: { severity: page }
        annotations:
          summary: No Sendwell process answers Prometheus.
      - alert: SendwellNoDeliverer
        expr: max(sendwell_deliverers{state="live"}) == 0
        for: 1m
        labels: { severity: page }
        annotations:
          summary: No deliverer is running. Work is accepted and kept, but nothing goes out.
      - alert: SendwellPostgresDown
        expr: max(sendwell_postgres_up) == 0
        for: 1m
        labels: { severity: page }
        annotations:
          summary: No process can reach Postgres. Callers get 503.
      - alert: SendwellFallingBehind
        expr: max(sendwell_oldest_due_seconds >= 0) > 300
        for: 10m
        labels: { severity: ticket }
        annotations:
          summary: Work that could start has waited five minutes. Look for a slow destination, or add a deliverer.
      - alert: SendwellDeliveriesFailing
        # increase() needs an earlier, lower sample. A new series has none, and a restart may count up to the old value.
        expr: |
          sum by (kind, reason) (
            increase(sendwell_failed_total[15m]) > 0
            or (sendwell_failed_total unless sendwell_failed_total offset 15m)
            or (sendwell_failed_total and on (job, instance) (time() - process_start_time_seconds < 900))
          ) > 0
        labels: { severity: ticket }
        annotations:
          summary: Deliveries failed for good. Fix the cause and replay them.
      - alert: SendwellAttemptsFailing
        expr: sum(rate(sendwell_attempts_total{outcome!="succeeded"}[10m])) / sum(rate(sendwell_attempts_total[10m])) > 0.25
        for: 10m
        labels: { severity: ticket }
        annotations:
          summary: More than a quarter of all attempts fail.
      - alert: SendwellDelivererDied
        expr: max(sendwell_deliverers{state="dead"}) > 0
        labels: { severity: ticket }
        annotations:
          summary: A deliverer ended without shutting down. Its attempts are repeated.
